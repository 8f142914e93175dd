#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// The paths of the process's libraries whose files' names start with `name`, in the order of
// loading.
[[nodiscard]] std::vector<std::string> LoadedLibraries(std::string_view name);

// A vendor's library. It is never unloaded, as its threads and exit handlers outlive any owner.
class SharedLibrary {
 public:
  // `name` is a path, or a name for the system to search for. If the system has none, it is the
  // spare that our package may bring as "tunefleet-NAME". Throws Error (kNotFound).
  explicit SharedLibrary(const std::string& name);

  // The first of LoadedLibraries(name).
  [[nodiscard]] static std::optional<SharedLibrary> IfLoaded(std::string_view name);

  // Sets `function`, to null if the library lacks it.
  template <typename Function>
  void BindIfPresent(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(Find(symbol));
  }

  // Throws Error (kNotFound) if the library lacks the function.
  template <typename Function>
  void Bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(Require(symbol));
  }

  // The file that was loaded, with links followed.
  [[nodiscard]] std::filesystem::path Path() const;

 private:
  [[nodiscard]] void* Find(const char* symbol) const;
  [[nodiscard]] void* Require(const char* symbol) const;

  std::string name_;
  void* handle_;
};

}  // namespace tunefleet

// For tables of a library's functions. The argument is expanded before it is quoted, so where a
// vendor's header renames cuMemAlloc to cuMemAlloc_v2, type and symbol both follow.
#define TUNEFLEET_QUOTE(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define TUNEFLEET_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
#define TUNEFLEET_BIND_FUNCTION(name) library.Bind(api.name, TUNEFLEET_QUOTE(name));
// NOLINTEND(bugprone-macro-parentheses)
