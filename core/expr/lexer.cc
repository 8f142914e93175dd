#include "core/expr/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "core/base/text.h"
#include "core/expr/expression.h"

namespace tunefleet::expr {
namespace {

using Words = std::pair<std::string_view, std::string_view>;

constexpr auto kKeywords =
    std::to_array<std::string_view>({"and", "or", "not", "in", "if", "else", "for"});
constexpr auto kLongSymbols =
    std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!="});
constexpr std::string_view kShortSymbols = "+-*/%&|^~<>()[],:";
constexpr auto kHabitsFromC = std::to_array<Words>(
    {{"&&", "and"}, {"||", "or"}, {"!", "not"}, {"=", "=="}, {"?", "x if condition else y"}});

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool StartsName(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool ContinuesName(char c) { return StartsName(c) || IsDigit(c); }

template <typename Range>
bool IsAmong(std::string_view word, const Range& words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<bool> ReadBool(std::string_view word) {
  if (word == "True" || word == "true") return true;
  if (word == "False" || word == "false") return false;
  return std::nullopt;
}

int BaseOf(std::string_view number) {
  if (number.starts_with("0x") || number.starts_with("0X")) return 16;
  if (number.starts_with("0o") || number.starts_with("0O")) return 8;
  if (number.starts_with("0b") || number.starts_with("0B")) return 2;
  return 10;
}

// An underscore may stand only between two digits, or after the prefix of a base.
std::optional<std::string> WithoutUnderscores(std::string_view number, int base) {
  const auto is_digit = [base](char c) {
    return IsDigit(c) || (base != 10 && c != '_' && StartsName(c));
  };
  std::string digits;
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (number[i] != '_') {
      digits += number[i];
    } else if (i == 0 || i + 1 == number.size() || !is_digit(number[i - 1]) ||
               !is_digit(number[i + 1])) {
      return std::nullopt;
    }
  }
  return digits;
}

template <typename Number, typename... Base>
std::optional<Value> ReadAllAs(std::string_view digits, Base... base) {
  Number number{};
  const char* const last = digits.data() + digits.size();
  const auto [end, status] = std::from_chars(digits.data(), last, number, base...);
  if (status != std::errc() || end != last || digits.starts_with('-')) return std::nullopt;
  return number;
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token Next() {
    start_ = end_ = std::min(text_.find_first_not_of(" \t\r\n\f", end_), text_.size());
    if (start_ == text_.size()) return Made(Token::Kind::kEnd);
    if (StartsName(Peek())) return Word();
    if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) return Number();
    if (Peek() == '"' || Peek() == '\'') return String();
    return Symbol();
  }

 private:
  [[nodiscard]] char Peek(std::size_t ahead = 0) const {
    return end_ + ahead < text_.size() ? text_[end_ + ahead] : '\0';
  }
  [[nodiscard]] std::string_view Spelling() const { return text_.substr(start_, end_ - start_); }
  [[nodiscard]] Token Made(Token::Kind kind, Value literal = {}) const {
    return {kind, Spelling(), start_, std::move(literal)};
  }

  Token Word() {
    while (ContinuesName(Peek()) || (Peek() == '.' && StartsName(Peek(1)))) ++end_;
    if (const auto truth = ReadBool(Spelling())) return Made(Token::Kind::kLiteral, *truth);
    return Made(IsAmong(Spelling(), kKeywords) ? Token::Kind::kSymbol : Token::Kind::kName);
  }

  Token Number() {
    const bool decimal = BaseOf(text_.substr(start_)) == 10;
    while (ContinuesName(Peek()) || Peek() == '.') {
      const bool exponent = decimal && (Peek() == 'e' || Peek() == 'E');
      end_ += exponent && (Peek(1) == '-' || Peek(1) == '+') ? 2 : 1;
    }
    const std::optional<Value> number = ReadNumber(Spelling());
    if (!number) {
      throw SyntaxError(
          fmt::format("\"{}\" is not a valid 64-bit number", CleanText(Spelling(), 40)), start_);
    }
    return Made(Token::Kind::kLiteral, *number);
  }

  Token String() {
    const char quote = text_[end_++];
    std::string content;
    for (; Peek() != quote; ++end_) {
      if (Peek() == '\0' || Peek() == '\n') throw SyntaxError("unclosed string", start_);
      content += Peek() == '\\' ? Escape() : Peek();
    }
    ++end_;
    return Made(Token::Kind::kLiteral, std::move(content));
  }

  char Escape() {
    constexpr std::string_view kWritten = "\\'\"nrt";
    constexpr std::string_view kMeant = "\\'\"\n\r\t";
    const std::size_t which = kWritten.find(Peek(1));
    if (which == std::string_view::npos) throw SyntaxError("unknown escape in a string", end_);
    ++end_;
    return kMeant[which];
  }

  Token Symbol() {
    if (IsAmong(text_.substr(start_, 2), kLongSymbols)) {
      end_ += 2;
      return Made(Token::Kind::kSymbol);
    }
    for (const auto& [habit, python] : kHabitsFromC) {
      if (!text_.substr(start_).starts_with(habit)) continue;
      throw SyntaxError(fmt::format(R"(write "{}" for "{}")", python, habit), start_);
    }
    const bool known = kShortSymbols.find(Peek()) != std::string_view::npos;
    ++end_;
    if (known) return Made(Token::Kind::kSymbol);
    while ((static_cast<unsigned char>(Peek()) & 0xc0U) == 0x80U) ++end_;  // The whole character.
    throw SyntaxError(fmt::format("unexpected \"{}\"", Spelling()), start_);
  }

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  if (!IsCleanText(text)) throw BadInput("it is not UTF-8 text");
  Lexer lexer(text);
  std::vector<Token> tokens = {lexer.Next()};
  while (tokens.back().kind != Token::Kind::kEnd) tokens.push_back(lexer.Next());
  return tokens;
}

std::optional<Value> ReadNumber(std::string_view spelling) {
  const int base = BaseOf(spelling);
  const std::optional<std::string> digits = WithoutUnderscores(spelling, base);
  if (!digits) return std::nullopt;
  if (base != 10) return ReadAllAs<std::int64_t>(std::string_view(*digits).substr(2), base);
  if (!std::ranges::all_of(*digits, IsDigit)) return ReadAllAs<double>(*digits);
  // Python refuses 010, which C would read as eight.
  if (digits->starts_with('0') && digits->find_first_not_of('0') != std::string::npos) return {};
  return ReadAllAs<std::int64_t>(*digits);
}

Error SyntaxError(std::string_view cause, std::size_t offset) {
  return BadInput(fmt::format("{} at column {}", cause, offset + 1));
}

}  // namespace tunefleet::expr

namespace tunefleet {

bool IsExpressionName(std::string_view name) {
  return !name.empty() && expr::StartsName(name.front()) &&
         std::ranges::all_of(name, expr::ContinuesName) && !expr::IsAmong(name, expr::kKeywords) &&
         !expr::ReadBool(name).has_value();
}

}  // namespace tunefleet
