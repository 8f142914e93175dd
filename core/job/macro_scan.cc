#include "core/job/macro_scan.h"

#include <algorithm>
#include <vector>

#include "core/identity/placeholders.h"

namespace tunefleet {
namespace {

// Line ends stay, so that lines keep their numbers.
std::string WithBlankedComments(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; (at = code.find('/', at)) != std::string::npos;) {
    std::size_t end = at + 1;
    if (code[end] == '/' || code[end] == '*') {
      end = code[end] == '/' ? code.find('\n', at) : code.find("*/", at + 2);
      end = end == std::string::npos ? code.size() : end + (code[end] == '*' ? 2 : 0);
      std::replace_if(code.data() + at, code.data() + end, [](char c) { return c != '\n'; }, ' ');
    }
    at = end;
  }
  return code;
}

}  // namespace

void ForEachWord(std::string_view text, const std::function<void(std::string_view)>& visit) {
  while (!text.empty()) {
    const std::size_t length = WordLength(text);
    if (length > 0) visit(text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

void MacroScan::Add(const std::string& path, std::string_view text) {
  const std::string code = WithBlankedComments(text);
  std::vector<bool> conditions;  // For each that is open, whether it is `#ifndef kernel_tuner`.
  int number = 0;
  for (std::string_view rest = code; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++number;
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos || line[first] != '#') continue;
    std::vector<std::string> words;
    ForEachWord(line, [&words](std::string_view word) { words.emplace_back(word); });
    words.resize(std::max<std::size_t>(words.size(), 2));
    const std::string& directive = words[0];
    const std::string& name = words[1];
    if (directive.starts_with("if") || directive.starts_with("elif")) {
      tested.insert(words.begin() + 1, words.end());
    }
    if (directive.starts_with("if")) {
      conditions.push_back(directive == "ifndef" && name == kKernelTunerMacro);
    } else if (directive.starts_with("el") && !conditions.empty()) {
      conditions.back() = false;
    } else if (directive == "endif" && !conditions.empty()) {
      conditions.pop_back();
    } else if (directive == "undef") {
      defined.erase(name);
    } else if (directive == "define" && (conditions.empty() || conditions == std::vector{true})) {
      defined.try_emplace(name, Definition{path, number, !conditions.empty()});
    }
  }
}

}  // namespace tunefleet
