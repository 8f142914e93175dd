#include "core/identity/python_lines.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

namespace tunefleet {
namespace {

bool IsInPythonWord(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

std::size_t PythonWordLength(std::string_view text) {
  return std::ranges::find_if_not(text, IsInPythonWord) - text.begin();
}

std::size_t PythonStringLength(std::string_view text) {
  const std::string triple(3, text[0]);
  const std::string_view quote = text.substr(0, text.starts_with(triple) ? 3 : 1);
  for (std::size_t at = quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && quote.size() == 1) return at;
  }
  return text.size();
}

std::size_t PythonTokenLength(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return PythonStringLength(text);
  if (IsInPythonWord(text[0])) return PythonWordLength(text);
  for (const std::string_view pair : {"==", "!=", "<=", ">=", ":="}) {
    if (text.starts_with(pair)) return pair.size();
  }
  return 1;
}

void AddPythonToken(std::string_view text, int depth, PythonLine& line) {
  const std::string_view prefix = line.At(line.tokens.size() - 1);
  line.tokens.push_back({text, depth, IsInPythonWord(text[0])});
  const bool is_f_string = (text[0] == '"' || text[0] == '\'') && prefix.size() <= 2 &&
                           prefix.find_first_of("fF") != std::string_view::npos &&
                           prefix.data() + prefix.size() == text.data();
  for (text.remove_prefix(std::min(text.find('{'), text.size())); is_f_string && !text.empty();) {
    const std::size_t length = PythonWordLength(text);
    if (length > 0) line.tokens.push_back({text.substr(0, length), depth + 1, true});
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

}  // namespace

std::vector<PythonLine> SplitPythonLines(std::string_view text) {
  std::vector<PythonLine> lines;
  while (!text.empty()) {
    PythonLine line{.indent = text.substr(0, text.find_first_not_of(" \t\f"))};
    std::size_t at = 0;
    for (int depth = 0; at < text.size() && (text[at] != '\n' || depth > 0);) {
      const char c = text[at];
      if (c == '#') {
        at = std::min(text.find('\n', at), text.size());
      } else if (text.substr(at).starts_with("\\\n")) {
        at += 2;
      } else if (std::isspace(static_cast<unsigned char>(c)) != 0) {
        ++at;
      } else {
        if (c == ')' || c == ']' || c == '}') --depth;
        const std::size_t length = PythonTokenLength(text.substr(at));
        AddPythonToken(text.substr(at, length), depth, line);
        if (c == '(' || c == '[' || c == '{') ++depth;
        at += length;
      }
    }
    line.text = text.substr(0, at);
    text.remove_prefix(std::min(at + 1, text.size()));
    if (!line.tokens.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tunefleet
