#include "core/identity/source_text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "core/language/language.h"

namespace tunefleet {
namespace {

constexpr std::string_view kIncludeWord = "include";

// To a compiler, a block comment is a blank too.
std::string_view SkipBlanks(std::string_view line) {
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::size_t end = line.starts_with("/*") ? line.find("*/", 2) : std::string_view::npos;
    if (end == std::string_view::npos) return line;
    line.remove_prefix(end + 2);
  }
}

bool StartsWithIncludeInAnyCase(std::string_view line) {
  return std::ranges::equal(line.substr(0, kIncludeWord.size()), kIncludeWord,
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

std::optional<std::string_view> IncludedName(std::string_view line, bool is_fortran) {
  line = SkipBlanks(line);
  std::string_view openers = "\"<";
  if (line.starts_with('#')) {
    line = SkipBlanks(line.substr(1));
    if (!line.starts_with(kIncludeWord)) return std::nullopt;
  } else if (is_fortran && StartsWithIncludeInAnyCase(line)) {
    openers = "\"'";
  } else {
    return std::nullopt;
  }
  line = SkipBlanks(line.substr(kIncludeWord.size()));
  if (line.empty() || openers.find(line[0]) == std::string_view::npos) return std::nullopt;
  const std::size_t end = line.find(line[0] == '<' ? '>' : line[0], 1);
  if (end == std::string_view::npos || end == 1) return std::nullopt;
  return line.substr(1, end - 1);
}

}  // namespace

std::string NormalizeText(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string normal;
  normal.reserve(text.size());
  for (std::size_t end = text.find('\r'); end != std::string_view::npos; end = text.find('\r')) {
    normal.append(text.substr(0, end)).push_back('\n');
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  normal.append(text);
  return normal;
}

std::vector<std::string_view> IncludedNames(std::string_view text, std::string_view language) {
  const bool is_fortran = LanguageNamed(language).is_fortran();
  std::vector<std::string_view> names;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (const auto name = IncludedName(line, is_fortran)) names.push_back(*name);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return names;
}

bool IsFixedFormFortran(std::string_view path) {
  constexpr std::array kExtensions = {".f", ".F", ".for", ".FOR", ".ftn", ".FTN", ".f77", ".F77"};
  return std::ranges::any_of(kExtensions, [&](const char* each) { return path.ends_with(each); });
}

}  // namespace tunefleet
