#include "client/display/table.h"

#include <algorithm>
#include <utility>

#include "client/display/phrases.h"

namespace tunefleet::client {

Table::Table(std::vector<std::string> headings) : headings_(std::move(headings)) {
  for (std::string& heading : headings_) {
    to_right_.push_back(heading.starts_with('>'));
    heading = OneLine(heading.substr(to_right_.back() ? 1 : 0));
  }
}

void Table::Add(std::vector<std::string> row) {
  row.resize(headings_.size());
  for (std::string& cell : row) cell = OneLine(cell);
  rows_.push_back(std::move(row));
}

std::string Table::Render(std::string_view indent) const {
  std::vector<std::size_t> widths(headings_.size());
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const auto& row : rows_) widths[i] = std::max(widths[i], TextWidth(row[i]));
    if (widths[i] > 0) widths[i] = std::max(widths[i], TextWidth(headings_[i]));
  }
  const auto render = [&](const std::vector<std::string>& row) {
    std::string line(indent);
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - TextWidth(row[i]), ' ');
      line += (to_right_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line.empty() ? line : line + '\n';
  };
  std::string text = render(headings_);
  for (const auto& row : rows_) text += render(row);
  return text;
}

}  // namespace tunefleet::client
