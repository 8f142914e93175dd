#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace tunefleet {

struct PythonToken {
  std::string_view text;
  int depth = 0;  // Of brackets. A bracket itself lies outside.
  bool is_name = false;
};

// One or more lines that Python reads as one. It points into the text.
struct PythonLine {
  // Empty past either end.
  [[nodiscard]] std::string_view At(std::size_t index) const {
    return index < tokens.size() ? tokens[index].text : "";
  }

  std::string_view text{};
  std::string_view indent{};
  std::vector<PythonToken> tokens{};  // At least one. An f-string's words follow it as names.
};

// Of normalised text, which need not be valid Python.
[[nodiscard]] std::vector<PythonLine> SplitPythonLines(std::string_view text);

}  // namespace tunefleet
