#include "agent/backends/host/loaded_library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <system_error>

#include "agent/backends/checks.h"
#include "platform/system/fd.h"

namespace tunefleet::agent {
namespace {

Fd FileInMemory(std::string_view image) {
  Fd file(memfd_create("tunefleet-kernel", MFD_CLOEXEC));
  while (!image.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), image.data(), image.size()));
    if (written <= 0) {
      throw MachineFailure("cannot load the kernel: " + std::generic_category().message(errno));
    }
    image.remove_prefix(written);
  }
  return file;
}

// The loader answers a name that it has seen with the library of that time, and descriptors are
// reused. So each load spells its path anew, with the bits of a counter as "/." and "//".
std::string NewPathOf(const Fd& file) {
  static std::uint64_t loads = 0;
  std::string path = "/proc/self/fd";
  for (std::uint64_t bits = ++loads; bits != 0; bits /= 2) path += bits % 2 != 0 ? "/." : "//";
  return fmt::format("{}/{}", path, file.get());
}

// Runtimes such as OpenMP's keep threads, which would crash if their code went with the kernel.
void KeepDependenciesLoaded(void* handle) {
  link_map* kernel = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&kernel)) != 0) return;
  for (const link_map* later = kernel->l_next; later != nullptr; later = later->l_next) {
    dlopen(later->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

}  // namespace

LoadedLibrary::LoadedLibrary(std::string_view image) {
  const Fd file = FileInMemory(image);
  handle_ = dlopen(NewPathOf(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr)
    throw MachineFailure(fmt::format("cannot load the kernel: {}", dlerror()));
  KeepDependenciesLoaded(handle_);
}

LoadedLibrary::~LoadedLibrary() { dlclose(handle_); }

void* LoadedLibrary::Find(const std::string& symbol) const {
  return dlsym(handle_, symbol.c_str());
}

}  // namespace tunefleet::agent
