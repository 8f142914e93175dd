#include "core/identity/placeholders.h"

#include <fnmatch.h>

#include <algorithm>

namespace tunefleet {
namespace {

bool IsDigitChar(char c) { return c >= '0' && c <= '9'; }

bool IsWordChar(char c) {
  return IsDigitChar(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

std::size_t WordLength(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, IsWordChar) - text.begin());
}

std::vector<TextPiece> SplitAtPlaceholders(std::string_view text) {
  std::vector<TextPiece> pieces;
  std::size_t open = text.find('{');
  while (open != std::string_view::npos) {
    const std::string_view name = text.substr(open + 1, WordLength(text.substr(open + 1)));
    const std::string_view rest = text.substr(open + 1 + name.size());
    if (name.empty() || IsDigitChar(name[0]) || !rest.starts_with('}')) {
      open = text.find('{', open + 1);
      continue;
    }
    const bool is_escaped = open > 0 && text[open - 1] == '{' && rest.starts_with("}}");
    pieces.push_back({.text = text.substr(0, is_escaped ? open - 1 : open)});
    pieces.push_back({.text = is_escaped ? text.substr(open, name.size() + 2) : name,
                      .is_placeholder = !is_escaped});
    text = rest.substr(is_escaped ? 2 : 1);
    open = text.find('{');
  }
  pieces.push_back({.text = text});
  return pieces;
}

std::vector<std::string> PlaceholderNames(std::string_view text) {
  std::vector<std::string> names;
  for (const TextPiece& piece : SplitAtPlaceholders(text)) {
    if (piece.is_placeholder) names.emplace_back(piece.text);
  }
  return names;
}

std::string ToCodeText(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  return ToText(value);
}

std::string EscapeForGlob(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

PathPattern::PathPattern(std::string_view path) {
  for (const TextPiece& piece : SplitAtPlaceholders(path)) {
    if (piece.is_placeholder) {
      varying_part_.append(suffix_).append("{").append(piece.text).append("}");
      suffix_.clear();
      glob_ += '*';
    } else {
      (is_plain() ? prefix_ : suffix_) += piece.text;
      glob_ += EscapeForGlob(piece.text);
    }
  }
}

bool PathPattern::Matches(const std::string& path) const {
  return fnmatch(glob_.c_str(), path.c_str(), FNM_PATHNAME) == 0;
}

std::string PathPattern::VariantOf(const std::string& path) const {
  return path.substr(prefix_.size(), path.size() - prefix_.size() - suffix_.size());
}

}  // namespace tunefleet
