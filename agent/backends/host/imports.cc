#include "agent/backends/host/imports.h"

#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/inputs/libraries.h"

namespace tunefleet::agent {
namespace {

// For a name without a version, the loader takes that of glibc's first release for the
// architecture. Of memcpy and exp, that is a slower function than programs get.
bool IsFoundByName(const std::string& name) {
  static void* const kLibraries = dlopen("libm.so.6", RTLD_LAZY | RTLD_NOLOAD);  // And libc.
  const void* const newest = kLibraries == nullptr ? nullptr : dlsym(kLibraries, name.c_str());
  return newest != nullptr &&
         std::ranges::all_of(std::array{"GLIBC_2.2.5", "GLIBC_2.17"}, [&](const char* first) {
           const void* const oldest = dlvsym(kLibraries, name.c_str(), first);
           return oldest == nullptr || oldest == newest;
         });
}

// clang-format off
constexpr auto kStatelessPatterns = std::to_array<std::string_view>({
    "memcpy", "memmove", "memset", "memcmp", "memchr", "bcmp", "strlen", "strcmp", "strncmp",
    "strcpy", "strchr", "__*_chk", "__stack_chk_*", "__assert_fail", "__errno_location", "abort",
    "exit", "malloc", "calloc", "realloc", "free", "aligned_alloc", "memalign", "posix_memalign",
    "qsort", "bsearch", "printf", "fprintf", "snprintf", "sprintf", "puts", "putchar", "putc",
    "fputs", "fputc", "fwrite", "fflush", "stdout", "stderr",
    "clock", "clock_gettime", "gettimeofday", "time", "usleep", "nanosleep", "sched_yield",
    "sysconf", "getpid", "getenv", "abs", "labs", "llabs", "ldexp*", "frexp*", "modf*", "scalbn*",
    "pthread_create", "pthread_join", "pthread_mutex_*", "pthread_cond_*", "pthread_barrier_*",
    "GOMP_*", "__kmpc_*", "omp_get_*", "omp_in_*", "omp_*_lock",
    // The runtimes of C++, Fortran and the compilers.
    "_Zn*", "_Zd*", "_ZS*", "_ZNS*", "_ZNKS*", "_ZT*", "_ZGV*", "__cxa_*", "__gxx_*", "_Unwind_*",
    "__tls_get_addr", "__libc_single_threaded", "_gfortran_*", "__*[sdxt][cfi][23]"});
constexpr auto kStatefulPatterns = std::to_array<std::string_view>({
    "_gfortran_rand*", "_gfortran_srand", "_gfortran_st_open", "*filebuf*", "*fstream*"});
// clang-format on

bool IsStateless(const Import& import) {
  const auto matches = [&](std::string_view pattern) {
    return fnmatch(pattern.data(), import.name.c_str(), 0) == 0;
  };
  if (std::ranges::any_of(kStatefulPatterns, matches)) return false;
  static void* const kMath = dlopen("libm.so.6", RTLD_LAZY | RTLD_NOLOAD);
  static void* const kC = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  const char* const name = import.name.c_str();
  return (dlsym(kMath, name) != nullptr && dlsym(kC, name) == nullptr) ||
         std::ranges::any_of(kStatelessPatterns, matches);
}

}  // namespace

bool NeedsNoDefaultLibraries(std::string_view image) {
  const std::optional<std::vector<Import>> imports = ImportsOf(image);
  return imports && std::ranges::all_of(*imports, [](const Import& import) {
           const bool of_openmp =
               import.name.starts_with("GOMP_") || import.name.starts_with("omp_");
           return (import.linked && of_openmp) || IsFoundByName(import.name);
         });
}

bool CallsOnlyStatelessFunctions(std::string_view image) {
  const std::optional<std::vector<Import>> imports = ImportsOf(image);
  return imports && std::ranges::all_of(*imports, IsStateless);
}

}  // namespace tunefleet::agent
