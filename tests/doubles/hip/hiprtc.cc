// Passes each call on to the real hiprtc, and adds the twin (see twin.h) to what that compiles.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "agent/compilers/hiprtc/parameter_types.h"
#include "tests/doubles/hip/hip_api.h"
#include "tests/doubles/hip/twin.h"

namespace tunefleet::doubles {
namespace {

void* RealFunction(const char* name) {
  static void* const kLibrary = [] {
    const char* const rocm = std::getenv("TUNEFLEET_DOUBLE_ROCM");
    return dlopen((std::string(rocm == nullptr ? "" : rocm) + "/lib/libhiprtc.so").c_str(),
                  RTLD_NOW | RTLD_LOCAL);
  }();
  if (kLibrary != nullptr) return dlsym(kLibrary, name);
  std::fputs("the double of hiprtc needs a real one, under TUNEFLEET_DOUBLE_ROCM\n", stderr);
  std::_Exit(1);
}
#define TUNEFLEET_REAL(name) reinterpret_cast<decltype(&(name))>(RealFunction(#name))

// As much of HIP's language as the tests use, in CUDA's.
constexpr const char* kHipInCuda = R"(
#define __HIP__ 1
#define __builtin_trap __trap
typedef int int32_t; typedef unsigned uint32_t; typedef unsigned char uint8_t;
__device__ inline long long wall_clock64() {
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns / 10;
}
#line 1
)";
const std::map<std::string, const char*> kHeadersInCuda = {
    {"hip/hip_fp16.h", "#include <cuda_fp16.h>\n"},
    {"hip/hip_cooperative_groups.h", "#include <cooperative_groups.h>\n"}};

struct Source {
  std::string text;
  std::vector<std::string> headers;
  std::vector<std::string> wanted{};
  std::string code{};
};

Source& SourceOf(hiprtcProgram program) {
  static std::mutex mutex;
  static std::map<hiprtcProgram, Source> sources;
  const std::scoped_lock lock(mutex);
  return sources[program];
}

nlohmann::json CompileTwin(hiprtcProgram real, std::span<const char* const> given_options) {
  const Source& source = SourceOf(real);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const std::string& header : source.headers) {
    names.push_back(header.c_str());
    texts.push_back(kHeadersInCuda.contains(header) ? kHeadersInCuda.at(header) : "");
  }
  std::vector options = {"-arch=compute_80", "-default-device", "-I" TUNEFLEET_CUDA_HEADERS,
                         "-I" TUNEFLEET_CUDA_HEADERS "/cccl"};
  for (const std::string_view option : given_options) {
    if (option.starts_with("-I") || (option.starts_with("-D") && !option.starts_with("-Dstd="))) {
      options.push_back(option.data());
    }
  }
  const std::size_t end = source.text.rfind('#', source.text.find(agent::kParameterTypesFile));
  nvrtcProgram twin = nullptr;
  nvrtcCreateProgram(&twin, (kHipInCuda + source.text.substr(0, end)).c_str(), "twin.cu",
                     static_cast<int>(names.size()), texts.data(), names.data());
  for (const std::string& name : source.wanted) nvrtcAddNameExpression(twin, ("&" + name).c_str());
  const bool ok =
      nvrtcCompileProgram(twin, static_cast<int>(options.size()), options.data()) == NVRTC_SUCCESS;

  std::size_t size = 0;
  (ok ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(twin, &size);
  std::vector<char> output(size + 1);
  (ok ? nvrtcGetPTX : nvrtcGetProgramLog)(twin, output.data());
  nlohmann::json result = {{ok ? "ptx" : "error", output.data()}};
  for (const std::string& name : source.wanted) {
    const char* ours = nullptr;
    const char* twins = nullptr;
    if (hiprtcGetLoweredName(real, name.c_str(), &ours) == HIPRTC_SUCCESS &&
        nvrtcGetLoweredName(twin, ("&" + name).c_str(), &twins) == NVRTC_SUCCESS) {
      result["symbols"][ours] = twins;
    }
  }
  nvrtcDestroyProgram(&twin);
  return result;
}

using HeaderList = decltype(ParameterOf<5>(hiprtcCreateProgram));
using OptionList = decltype(ParameterOf<2>(hiprtcCompileProgram));

}  // namespace
}  // namespace tunefleet::doubles

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* text, const char* name,
                                 int count, HeaderList texts, HeaderList names) {
  const hiprtcResult result =
      TUNEFLEET_REAL(hiprtcCreateProgram)(program, text, name, count, texts, names);
  if (result == HIPRTC_SUCCESS) SourceOf(*program) = {text, {names, names + count}};
  return result;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  SourceOf(*program) = {};
  return TUNEFLEET_REAL(hiprtcDestroyProgram)(program);
}

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* name) {
  SourceOf(program).wanted.emplace_back(name);
  return TUNEFLEET_REAL(hiprtcAddNameExpression)(program, name);
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, OptionList options) {
  const hiprtcResult result = TUNEFLEET_REAL(hiprtcCompileProgram)(program, count, options);
  std::size_t size = 0;
  if (result != HIPRTC_SUCCESS) return result;
  TUNEFLEET_REAL(hiprtcGetCodeSize)(program, &size);
  std::string code(size, '\0');
  TUNEFLEET_REAL(hiprtcGetCode)(program, code.data());
  code.resize(TwinOffset(code.data()));
  SourceOf(program).code = code + CompileTwin(program, {options, options + count}).dump() + '\0';
  return result;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
  *size = SourceOf(program).code.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  SourceOf(program).code.copy(code, std::string::npos);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char* name, const char** symbol) {
  return TUNEFLEET_REAL(hiprtcGetLoweredName)(program, name, symbol);
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
  return TUNEFLEET_REAL(hiprtcGetProgramLogSize)(program, size);
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
  return TUNEFLEET_REAL(hiprtcGetProgramLog)(program, log);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
