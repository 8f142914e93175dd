#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"

// In an option, path, command or environment value, {name} stands for a value, and {{name}} for the
// text {name}. Braces around anything but a name are only text.
namespace tunefleet {

struct TextPiece {
  std::string_view text;  // For a placeholder, the name.
  bool is_placeholder = false;
};

// The pieces point into `text`.
[[nodiscard]] std::vector<TextPiece> SplitAtPlaceholders(std::string_view text);

[[nodiscard]] std::vector<std::string> PlaceholderNames(std::string_view text);

// The number of letters, digits and underscores that `text` starts with.
[[nodiscard]] std::size_t WordLength(std::string_view text);

// A value as code and commands get it: a boolean is 1 or 0, a float keeps every digit, and a string
// is verbatim.
[[nodiscard]] std::string ToCodeText(const Value& value);

// A path in which each placeholder matches any run of characters but "/".
class PathPattern {
 public:
  explicit PathPattern(std::string_view path);

  [[nodiscard]] bool is_plain() const { return varying_part_.empty(); }

  // The text before the first placeholder: all of a plain path.
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  // From the first placeholder to the last, as written.
  [[nodiscard]] const std::string& varying_part() const { return varying_part_; }
  // The pattern in the syntax of glob(3).
  [[nodiscard]] const std::string& glob() const { return glob_; }

  [[nodiscard]] bool Matches(const std::string& path) const;

  // What a matching path has in place of varying_part().
  [[nodiscard]] std::string VariantOf(const std::string& path) const;

 private:
  std::string prefix_;
  std::string varying_part_;
  std::string suffix_;
  std::string glob_;
};

// `text` as a pattern of glob(3) that matches only itself.
[[nodiscard]] std::string EscapeForGlob(std::string_view text);

}  // namespace tunefleet
