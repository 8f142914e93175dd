#pragma once

// The code is written for fmt 9. With a later one, every file that uses fmt starts with this.

#include <fmt/format.h>
#include <fmt/ranges.h>  // Where fmt::join has moved.

#include <type_traits>

// A plain enum, as of Protobuf or a driver, is shown as its number.
template <typename Enum>
  requires std::is_enum_v<Enum> && std::is_convertible_v<Enum, int>
struct fmt::formatter<Enum> : fmt::formatter<std::underlying_type_t<Enum>> {
  auto format(Enum value, format_context& context) const {
    return formatter<std::underlying_type_t<Enum>>::format(value, context);
  }
};
