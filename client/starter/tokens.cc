#include "client/starter/tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/identity/placeholders.h"

namespace tunefleet::starter {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::size_t NumberLength(std::string_view text) {
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool is_exponents_sign = (c == '+' || c == '-') && (text[end - 1] | ' ') == 'e';
    if (WordLength(text.substr(end, 1)) == 0 && c != '.' && c != '\'' && !is_exponents_sign) break;
  }
  return end;
}

std::size_t QuotedLength(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return end < text.size() && text[end] == '\n' ? end : std::min(end + 1, text.size());
}

std::size_t TokenLength(std::string_view text) {
  if (IsDigit(text[0]) || (text[0] == '.' && text.size() > 1 && IsDigit(text[1]))) {
    return NumberLength(text);
  }
  if (const std::size_t length = WordLength(text); length > 0) return length;
  if (text[0] == '"' || text[0] == '\'') return QuotedLength(text);
  for (const std::string_view symbol :
       {"<<<", "<<=", ">>=", "...", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==",
        "!=",  "&&",  "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##"}) {
    if (text.starts_with(symbol)) return symbol.size();
  }
  return 1;
}

// Of what separates tokens within a line; 0 if `text` starts with something else.
std::size_t GapLength(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (text.starts_with("\\\n") || text.starts_with("\u00A0")) return 2;
  return text[0] != '\n' && std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

}  // namespace

bool Token::is_name() const { return WordLength(text) > 0 && !IsDigit(text[0]); }

bool Token::IsAnyOf(std::initializer_list<std::string_view> texts) const {
  return std::ranges::count(texts, text) > 0;
}

std::vector<Tokens> TokenizeLines(std::string_view text) {
  std::vector<Tokens> lines(1);
  const std::size_t size = text.size();
  int line = 1;
  bool follows_space = false;
  while (!text.empty()) {
    const std::size_t gap = GapLength(text);
    const std::string_view piece = text.substr(0, gap > 0 ? gap : TokenLength(text));
    if (piece == "\n") {
      if (!lines.back().empty()) lines.emplace_back();
    } else if (gap == 0) {
      lines.back().push_back({std::string(piece), line, size - text.size(), follows_space});
    }
    follows_space = gap > 0 || piece == "\n";
    line += static_cast<int>(std::ranges::count(piece, '\n'));
    text.remove_prefix(piece.size());
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

const Token& At(TokenSpan tokens, std::size_t index) {
  static const Token kNone;
  return index < tokens.size() ? tokens[index] : kNone;
}

TokenSpan Between(TokenSpan tokens, std::size_t first, std::size_t end) {
  end = std::min(end, tokens.size());
  return first < end ? tokens.subspan(first, end - first) : TokenSpan();
}

std::size_t Closer(TokenSpan tokens, std::size_t open) {
  const bool is_angle = At(tokens, open).text == "<";
  int depth = 0;
  int angles = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    const std::string& text = tokens[i].text;
    if (text.size() == 1 && (text[0] == '(' || text[0] == '[' || text[0] == '{')) ++depth;
    if (text.size() == 1 && (text[0] == ')' || text[0] == ']' || text[0] == '}')) --depth;
    if (!is_angle) {
      if (depth == 0) return i;
      continue;
    }
    if (depth < 0 || text == ";") break;
    if (depth > 0) continue;
    if (text == "<") ++angles;
    if (text == ">" || text == ">>") angles -= static_cast<int>(text.size());
    if (angles <= 0) return i;
  }
  return tokens.size();
}

TokenSpan Inside(TokenSpan tokens, std::size_t open) {
  return Between(tokens, open + 1, Closer(tokens, open));
}

std::size_t FindOutside(TokenSpan tokens, std::string_view text) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text == text) return i;
    if (tokens[i].IsAnyOf({"(", "[", "{"})) i = Closer(tokens, i);
  }
  return tokens.size();
}

std::vector<TokenSpan> SplitOutside(TokenSpan tokens, std::string_view separator, bool in_types) {
  std::vector<TokenSpan> pieces;
  std::size_t first = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text == separator) {
      pieces.push_back(Between(tokens, first, i));
      first = i + 1;
    } else if (tokens[i].IsAnyOf({"(", "[", "{"}) || (in_types && tokens[i].text == "<")) {
      i = Closer(tokens, i);
    }
  }
  if (!tokens.empty()) pieces.push_back(Between(tokens, first));
  return pieces;
}

bool Mentions(TokenSpan tokens, std::initializer_list<std::string_view> texts) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return token.IsAnyOf(texts); });
}

std::optional<std::int64_t> IntegerOf(TokenSpan tokens) {
  while (tokens.size() > 2 && tokens.front().text == "(" && tokens.back().text == ")") {
    tokens = tokens.subspan(1, tokens.size() - 2);
  }
  if (tokens.size() != 1) return std::nullopt;
  std::string digits = tokens[0].text;
  std::erase(digits, '\'');
  digits.erase(digits.find_last_not_of("uUlL") + 1);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  const char* end = digits.data() + digits.size();
  std::int64_t number = 0;
  const auto [stop, error] =
      std::from_chars(digits.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : 10);
  return error == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

std::string TextOf(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text += (token.follows_space && !text.empty() ? " " : "") + token.text;
  }
  return text;
}

}  // namespace tunefleet::starter
