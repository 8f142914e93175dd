#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::agent {

// Numbers of two texts that belong together, as a table's column does, paired in order.
struct NumberSeries {
  std::string name;  // For messages: `out.txt (column 2)`.
  std::vector<double> got{};
  std::vector<double> right{};
  double noise = 0;  // The largest difference between two that agree in their first three digits.
};

struct TextRules {
  std::string file;    // For messages.
  std::string source;  // Of the right text.
  bool sorts_lines = false;
  bool integers_are_exact = true;
  // Numbers that are all but equal can round to different last digits. A few such count as equal.
  bool excuses_last_digit = true;
};

// Throws Failure unless both texts have the same words and integers, and numbers in the same
// places. Spaces and empty lines do not count. Returns the other numbers, for the caller to
// compare.
[[nodiscard]] std::vector<NumberSeries> CompareWords(std::string_view got, std::string_view right,
                                                     const TextRules& rules);

}  // namespace tunefleet::agent
