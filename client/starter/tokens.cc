#include "client/starter/tokens.h"

#include <algorithm>
#include <cctype>

#include "core/expr/expression.h"
#include "core/identity/placeholders.h"

namespace tunefleet::starter {
namespace {

bool StartsNumber(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

std::size_t TokenLength(std::string_view text) {
  std::size_t end = WordLength(text);
  while (StartsNumber(text) && end < text.size() && (text[end] == '.' || text[end] == '\'')) {
    end += 1 + WordLength(text.substr(end + 1));
  }
  if (end > 0) return end;
  if (text[0] == '"' || text[0] == '\'') {
    for (end = 1; end < text.size() && text[end] != text[0]; end += text[end] == '\\' ? 2 : 1) {
      if (text[end] == '\n') return end;
    }
    return end + 1;
  }
  if (std::string_view("<>.:-+=!&|*/%^#").find(text[0]) == std::string_view::npos) return 1;
  if (IsAnyOf(text.substr(0, 3), "<<< <<= >>= ...")) return 3;
  const char* pairs = ":: -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= ##";
  return IsAnyOf(text.substr(0, 2), pairs) ? 2 : 1;
}

// Of what separates tokens within a line.
std::size_t GapLength(std::string_view text) {
  if (text.starts_with("//")) return text.find('\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text.starts_with("\\\n") || text.starts_with("\u00A0")) return 2;
  return text[0] != '\n' && std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

int DepthChange(const std::string& token) {
  const char c = token.size() == 1 ? token[0] : ' ';
  return c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
}

}  // namespace

std::vector<Tokens> TokenizeLines(std::string_view text) {
  std::vector<Tokens> lines(1);
  for (bool follows_gap = false; !text.empty();) {
    const std::size_t gap = GapLength(text);
    const std::string_view piece = text.substr(0, gap > 0 ? gap : TokenLength(text));
    Tokens& line = lines.back();
    if (piece == "\n") {
      lines.emplace_back();
    } else if (gap == 0) {
      const bool ends_macro_name = line.size() == 3 && line[1] == "define" && !follows_gap;
      line.emplace_back(ends_macro_name && piece == "(" ? "#(" : piece);
    }
    follows_gap = gap > 0;
    text.remove_prefix(piece.size());
  }
  return lines;
}

bool IsName(std::string_view token) { return WordLength(token) > 0 && !StartsNumber(token); }

bool IsAnyOf(std::string_view token, std::string_view list) {
  for (std::size_t at = 0; !token.empty() && at < list.size();) {
    const std::string_view one = list.substr(at, list.find(' ', at) - at);
    const bool is_prefix = one.size() > 1 && one.back() == '*';
    if (is_prefix ? token.starts_with(one.substr(0, one.size() - 1)) : token == one) return true;
    at += one.size() + 1;
  }
  return false;
}

bool Mentions(TokenSpan tokens, std::string_view list) {
  return std::ranges::any_of(tokens, [&](const std::string& one) { return IsAnyOf(one, list); });
}

const std::string& At(TokenSpan tokens, std::size_t index) {
  static const std::string kNone;
  return index < tokens.size() ? tokens[index] : kNone;
}

TokenSpan Between(TokenSpan tokens, std::size_t first, std::size_t end) {
  end = std::min(end, tokens.size());
  return first < end ? tokens.subspan(first, end - first) : TokenSpan();
}

std::size_t Closer(TokenSpan tokens, std::size_t open) {
  const bool is_angle = At(tokens, open) == "<";
  int depth = 0;
  int angles = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    depth += DepthChange(token);
    if (is_angle && (depth < 0 || (depth == 0 && IsAnyOf(token, "; && || ?")))) break;
    if (depth > 0) continue;
    angles += token == "<" ? 1 : token == ">" ? -1 : token == ">>" ? -2 : 0;
    if (angles <= 0) return i;
  }
  return tokens.size();
}

TokenSpan Inside(TokenSpan tokens, std::size_t open) {
  return Between(tokens, open + 1, Closer(tokens, open));
}

std::size_t Find(TokenSpan tokens, std::string_view token) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == token) return i;
    if (DepthChange(tokens[i]) > 0) i = Closer(tokens, i);
  }
  return tokens.size();
}

std::vector<TokenSpan> Split(TokenSpan tokens, std::string_view separator) {
  std::vector<TokenSpan> pieces;
  std::size_t first = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == separator) {
      pieces.push_back(Between(tokens, first, i));
      first = i + 1;
    } else if (DepthChange(tokens[i]) > 0 ||
               (tokens[i] == "<" && Closer(tokens, i) < tokens.size())) {
      i = Closer(tokens, i);
    }
  }
  if (!tokens.empty()) pieces.push_back(Between(tokens, first));
  return pieces;
}

// By the job file's expressions, which differ from C's in little but their spelling.
std::optional<std::int64_t> ConstantOf(TokenSpan tokens, const NameValues& name) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    std::string word = tokens[i];
    if (IsName(word) && word != "true" && word != "false") {
      const std::optional<std::int64_t> value = name ? name(i) : std::nullopt;
      if (!value) return std::nullopt;
      word = std::to_string(*value);
    } else if (WordLength(word) > 0 && StartsNumber(word)) {
      if (word.find('.') != std::string::npos) return std::nullopt;
      std::erase_if(word, [](char c) { return std::string_view("uUlL'").find(c) < 5; });
    }
    text += word == "&&" ? "and" : word == "||" ? "or" : word == "!" ? "not" : word;
    text += word == "/" ? "/ " : " ";
  }
  try {
    return Expression(text).EvaluateInteger();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string TextOf(TokenSpan tokens) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    text += (i == 0 || tokens[i] == "::" || tokens[i - 1] == "::" ? "" : " ") + tokens[i];
  }
  return text;
}

}  // namespace tunefleet::starter
