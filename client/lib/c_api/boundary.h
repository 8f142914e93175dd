#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

#include "client/lib/include/tunefleet/c.h"
#include "client/lib/query.h"
#include "platform/fork_guard/fork_guard.h"

// What the functions of tunefleet/c.h share.
namespace tunefleet::library {

// A tunefleet_values is a Values under an incomplete type, so that any Values can be handed out
// without a copy.
inline tunefleet_values* HandleOf(Values& values) {
  return reinterpret_cast<tunefleet_values*>(&values);
}
inline const tunefleet_values* HandleOf(const Values& values) {
  return reinterpret_cast<const tunefleet_values*>(&values);
}

void SetLastError(const char* message) noexcept;

// Throws Error, saying that `what` is null.
[[noreturn]] void RefuseNull(const char* what);

template <typename T>
T& NotNull(T* pointer, const char* what) {
  if (pointer == nullptr) RefuseNull(what);
  return *pointer;
}

[[nodiscard]] inline std::string RequiredText(const char* text, const char* what) {
  if (text == nullptr) RefuseNull(what);
  return text;
}

[[nodiscard]] inline const char* OrEmpty(const char* text) { return text == nullptr ? "" : text; }

// What `action` returns, or `failed` if it throws. Whatever may take a lock runs in here.
template <typename Action>
auto Guarded(Action action, std::invoke_result_t<Action> failed) noexcept {
  const ForkGuard guard;
  try {
    return action();
  } catch (const std::exception& error) {
    SetLastError(error.what());
    return failed;
  }
}

// 0, or -1 if `object` is null or `change(*object)` throws.
template <typename Object, typename Change>
int Changed(Object* object, Change change) noexcept {
  return Guarded(
      [&] {
        change(NotNull(object, "the object"));
        return 0;
      },
      -1);
}

// Writes the text that `make` returns as snprintf would; the empty text if it throws.
template <typename Make>
std::size_t WriteText(Make make, char* buffer, std::size_t size) noexcept {
  const std::string text = Guarded([&]() -> std::string { return make(); }, {});
  if (buffer != nullptr && size > 0) buffer[text.copy(buffer, size - 1)] = '\0';
  return text.size();
}

// Null if `index` is out of range.
template <typename List>
const typename List::value_type* ItemAt(const List& list, int index) {
  return index >= 0 && index < std::ssize(list) ? &list[index] : nullptr;
}

}  // namespace tunefleet::library

struct tunefleet_query : tunefleet::library::Query {};
