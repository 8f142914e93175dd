#include "client/starter/job_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "client/formats/scalars.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kJobColumns = 100;

std::string WrappedComment(const std::string& comment, const std::string& indent) {
  std::string text;
  std::string line;
  std::istringstream words(comment);
  for (std::string word; words >> word; line += ' ' + word) {
    if (line.empty() || indent.size() + line.size() + word.size() + 2 <= kJobColumns) continue;
    text += fmt::format("{}#{}\n", indent, line);
    line.clear();
  }
  return fmt::format("{}{}#{}\n", text, indent, line);
}

}  // namespace

std::string YamlText(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && std::string_view(",[]{}:#'\"\\\x7f").find(static_cast<char>(c)) ==
                           std::string_view::npos;
  };
  // Editors' YAML 1.1 has more words for booleans than ours.
  const std::string lower = formats::LowerCase(text);
  const bool is_word =
      std::ranges::count(std::initializer_list<std::string_view>{"true", "false", "yes", "no", "on",
                                                                 "off", "null"},
                         lower) > 0;
  if (!text.empty() && !is_word && std::ranges::all_of(text, is_plain) && text.back() != ' ' &&
      std::string_view("*&!|>%@`?~- ").find(text[0]) == std::string_view::npos) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
  }
  return quoted + '"';
}

std::string YamlList(const std::vector<std::string>& items) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), YamlText);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string RenderJob(const std::vector<JobLine>& lines) {
  std::string text;
  for (const auto& [line, comment] : lines) {
    if (comment.empty()) {
      text += line + '\n';
    } else if (!line.empty() && line.size() + comment.size() + 4 <= kJobColumns) {
      text += fmt::format("{}  # {}\n", line, comment);
    } else {
      text += WrappedComment(comment, line.substr(0, line.find_first_not_of(' ')));
      if (!line.empty()) text += line + '\n';
    }
  }
  return text;
}

}  // namespace tunefleet::starter
