#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace tunefleet {

// The value of a parameter or of one axis of a workload. Types are kept apart: 1, 1.0 and true are
// three values. A double is finite and a string is UTF-8 without NUL; readers of input check this.
using Value = std::variant<bool, std::int64_t, double, std::string>;

// Named values: a config or a workload.
using Values = std::map<std::string, Value, std::less<>>;

// The value as a number (a boolean is 0 or 1), or nothing for a string.
[[nodiscard]] std::optional<double> AsNumber(const Value& value);

// The value for people: `true`, `16`, `1e-07`, `2.0`, `unsigned int`. A double keeps every digit.
[[nodiscard]] std::string ToText(const Value& value);

// "n=512, T=float", sorted by name.
[[nodiscard]] std::string ToText(const Values& values);

// Reads a value typed on a command line: a boolean, an integer or a float if it is one, else text.
[[nodiscard]] Value ValueFromText(std::string_view text);

// A JSON object with sorted keys and no spaces. Equal values give equal text, and no others do, so
// it serves as a key, and as the stored form.
[[nodiscard]] std::string ToJsonText(const Values& values);

// The inverse of ToJsonText. Throws Error unless `json` is an object of scalars.
[[nodiscard]] Values ValuesFromJsonText(std::string_view json);

}  // namespace tunefleet
