#include <vector>

#include "core/identity/plain_text.h"
#include "core/identity/python_lines.h"

namespace tunefleet {
namespace {

bool IsLoneString(const PythonLine& line) {
  const std::size_t place = line.At(0) == "r" ? 1 : 0;
  return line.tokens.size() == place + 1 && line.At(place).find_first_of("\"'") == 0;
}

}  // namespace

std::optional<std::string> ToPlainPython(std::string_view text) {
  if (text.find("__doc__") != std::string_view::npos) return std::nullopt;
  std::string plain;
  std::vector<std::string_view> indents = {""};
  for (const PythonLine& line : SplitPythonLines(text)) {
    if (line.indent != indents.back() && line.indent.starts_with(indents.back())) {
      indents.push_back(line.indent);
    }
    while (!indents.empty() && indents.back() != line.indent) indents.pop_back();
    if (indents.empty()) return std::nullopt;
    if (IsLoneString(line)) continue;
    plain.append(indents.size() - 1, ' ');
    const char* end = line.tokens.front().text.data();
    for (const PythonToken& token : line.tokens) {
      if (token.text.data() < end) continue;  // A word within an f-string.
      if (token.text.data() > end) plain += ' ';
      plain += token.text;
      end = token.text.data() + token.text.size();
    }
    plain += '\n';
  }
  return plain;
}

}  // namespace tunefleet
