#include "platform/device/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "core/base/error.h"

namespace tunefleet {

std::vector<std::string> LoadedLibraries(std::string_view name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths, [&](const std::filesystem::path& path) {
    return !path.filename().string().starts_with(name);
  });
  return paths;
}

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
  if (name.find('/') == std::string::npos) {
    handle_ = dlopen(("tunefleet-" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (handle_ == nullptr) throw Error(Error::Code::kNotFound, cause);
}

std::optional<SharedLibrary> SharedLibrary::IfLoaded(std::string_view name) {
  const std::vector<std::string> paths = LoadedLibraries(name);
  return paths.empty() ? std::nullopt : std::optional(SharedLibrary(paths.front()));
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
