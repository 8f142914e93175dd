#include "core/language/language.h"

#include <algorithm>
#include <cctype>

namespace tunefleet {
namespace {

template <typename Predicate>
const Language& FirstLanguage(Predicate is_it) {
  static const auto& none = *new Language;
  const std::span<const Language> all = Languages();
  const auto found = std::ranges::find_if(all, is_it);
  return found == all.end() ? none : *found;
}

std::string InLowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view LanguageOfExtension(std::string_view path) {
  const auto ends_it = [&](std::string_view extension) { return path.ends_with(extension); };
  return FirstLanguage([&](auto& each) { return std::ranges::any_of(each.extensions, ends_it); })
      .name;
}

}  // namespace

const Language& LanguageNamed(std::string_view name) {
  return FirstLanguage([&](const Language& each) { return each.name == name; });
}

std::vector<std::string> LanguageNames() {
  std::vector<std::string> names;
  for (const Language& language : Languages()) names.emplace_back(language.name);
  return names;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names;
  for (const Language& language : Languages()) {
    if (std::ranges::count(names, language.backend) == 0) names.emplace_back(language.backend);
  }
  return names;
}

const Language& LanguageOfBackend(std::string_view backend) {
  return FirstLanguage([&](const Language& each) { return each.backend == backend; });
}

std::string_view OtherCompilerOf(std::string_view toolkit) {
  const std::string_view name = toolkit.substr(0, toolkit.find(' '));
  for (const Language& language : Languages()) {
    if (language.is_jit && language.name == name) return language.name;
    for (const std::string_view compiler : language.other_compilers) {
      if (compiler == name) return compiler;
    }
  }
  return {};
}

std::string_view LanguageOfWord(std::string_view word) {
  const std::string lower = InLowerCase(word);
  const auto is_it = [&](const Language& each) {
    return each.name == lower || std::ranges::count(each.aliases, lower) > 0;
  };
  return FirstLanguage(is_it).name;
}

// Case tells .C from .c, and nothing else.
std::string_view LanguageOfPath(std::string_view path) {
  const std::string_view exact = LanguageOfExtension(path);
  return exact.empty() ? LanguageOfExtension(InLowerCase(path)) : exact;
}

std::string_view LanguageOfSource(std::string_view source) {
  const auto is_in_it = [&](std::string_view word) {
    return source.find(word) != std::string_view::npos;
  };
  return FirstLanguage([&](auto& each) { return std::ranges::any_of(each.keywords, is_in_it); })
      .name;
}

}  // namespace tunefleet
