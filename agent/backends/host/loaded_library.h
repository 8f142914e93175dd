#pragma once

#include <string>
#include <string_view>

namespace tunefleet::agent {

// A compiled kernel, loaded from memory: no file is left behind, and /tmp may be mounted noexec.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(std::string_view image);
  LoadedLibrary(const LoadedLibrary&) = delete;
  LoadedLibrary& operator=(const LoadedLibrary&) = delete;
  ~LoadedLibrary();

  // Null if the library does not export it.
  [[nodiscard]] void* Find(const std::string& symbol) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace tunefleet::agent
