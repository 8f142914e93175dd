#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Each gives a normalised source text without its comments and layout, or nothing if it cannot be
// sure what those are.
namespace tunefleet {

struct PlainCRules {
  bool has_raw_strings = false;
  bool keeps_spaces = false;  // One for each run of them.
  bool keeps_lines = false;   // As numbers in a comment at the end.
};

struct PlainC {
  std::string text;
  bool stringifies = false;  // A macro has the operator #, other than for _Pragma.
};

// For C and all that share its preprocessor.
[[nodiscard]] std::optional<PlainC> ToPlainC(std::string_view text, PlainCRules rules);

struct DirectiveOfC {
  std::size_t begin = 0;  // From its # to the end of its last token.
  std::size_t end = 0;
  std::vector<std::string> tokens;  // A punctuator goes one character at a time.
};

// The preprocessor's directives in C++, as ToPlainC reads them. Where that is unsure, it passes
// over the rest of a line.
[[nodiscard]] std::vector<DirectiveOfC> DirectivesOfCxx(std::string_view text);

// In fixed form the columns stay, since a macro may push a line past the last one.
[[nodiscard]] std::optional<std::string> ToPlainFortran(std::string_view text, bool is_fixed_form);

// Docstrings go too.
[[nodiscard]] std::optional<std::string> ToPlainPython(std::string_view text);

}  // namespace tunefleet
