#include "platform/device/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "core/base/error.h"

namespace tunefleet {

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
  if (name.find('/') == std::string::npos) {
    handle_ = dlopen(("tunefleet-" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (handle_ == nullptr) throw Error(Error::Code::kNotFound, cause);
}

std::filesystem::path SharedLibrary::Path() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return name_;
  std::error_code failed;
  const std::filesystem::path path = std::filesystem::canonical(map->l_name, failed);
  return failed ? map->l_name : path;
}

void* SharedLibrary::Find(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::Require(const char* symbol) const {
  void* const address = Find(symbol);
  if (address == nullptr) {
    throw Error(Error::Code::kNotFound, name_ + " is too old: it lacks " + symbol);
  }
  return address;
}

}  // namespace tunefleet
