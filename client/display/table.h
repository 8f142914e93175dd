#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::client {

// Text in aligned columns. A cell is kept to one line that cannot drive a terminal.
class Table {
 public:
  // A heading that starts with ">" aligns its column to the right, for numbers.
  explicit Table(std::vector<std::string> headings);

  // Missing cells are empty.
  void Add(std::vector<std::string> row);

  // A line for each row. A column that is empty in every row is left out, and so are the headings
  // if they all are empty.
  [[nodiscard]] std::string Render(std::string_view indent = "") const;

 private:
  std::vector<std::string> headings_;
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tunefleet::client
