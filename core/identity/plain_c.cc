#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "core/identity/plain_text.h"

namespace tunefleet {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// Characters that follow each other in some punctuator, trigraph or comment's start.
constexpr auto kJoiningPairsOfC = std::to_array<std::string_view>(
    {"++", "--", "->", ">*", ".*", "..", "::", "<<", ">>", "<=", ">=", "=>",
     "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
     "^^", "##", "<:", ":>", "<%", "%>", "%:", ":%", "//", "/*", "??"});

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

bool IsInNameOfC(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || c == '\\' || byte >= 0x80;
}

bool IsQuoteOfC(char c) { return c == '"' || c == '\''; }

bool IsSignedExponent(char letter, char sign) {
  return std::string_view("eEpP").find(letter) != kNowhere && (sign == '+' || sign == '-');
}

// Whether a space between two tokens may be what keeps them apart.
bool MayJoinInC(std::string_view left, std::string_view right) {
  const char a = left.back();
  const char b = right.front();
  if ((IsInNameOfC(a) || IsQuoteOfC(a)) && (IsInNameOfC(b) || IsQuoteOfC(b))) {
    return !IsQuoteOfC(a) || !IsQuoteOfC(b);
  }
  if (IsDecimalDigit(left.front()) && (b == '.' || IsSignedExponent(a, b))) return true;
  if (IsDecimalDigit(left.front()) && a == '.') return IsInNameOfC(b) || IsQuoteOfC(b);
  if (a == '.' && IsDecimalDigit(b)) return true;
  const std::array pair = {a, b};
  return std::ranges::count(kJoiningPairsOfC, std::string_view(pair.data(), pair.size())) > 0;
}

// Trigraphs for a backslash, a quote or a #, and a backslash before trailing blanks.
bool IsReadInSeveralWays(std::string_view text) {
  for (const std::string_view sign : {"?\?/", "?\?=", "?\?'"}) {
    if (text.find(sign) != kNowhere) return true;
  }
  for (std::size_t at = text.find('\\'); at != kNowhere; at = text.find('\\', at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t\f\v", at + 1);
    if (next == kNowhere || (text[next] == '\n' && next > at + 1)) return true;
  }
  return text.find('\0') != kNowhere;
}

class PlainCWriter {
 public:
  PlainCWriter(std::string_view text, PlainCRules rules) : rules_(rules) {
    for (std::size_t at = text.find("\\\n"); at != kNowhere; at = text.find("\\\n")) {
      spliced_ += text.substr(0, at);
      splices_.push_back(spliced_.size());
      text.remove_prefix(at + 2);
    }
    text_ = spliced_ += text;
  }

  std::optional<PlainC> Write() && {
    Read();
    if (!is_sure_) return std::nullopt;
    if (rules_.keeps_lines) plain_.text += "\n/*" + lines_ + "*/";
    return std::move(plain_);
  }

  std::vector<DirectiveOfC> ListDirectives() && {
    std::vector<DirectiveOfC> directives;
    listed_ = &directives;
    Read();
    listed_ = nullptr;
    return directives;
  }

 private:
  void Read() {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      std::size_t length = 1;
      if (rest[0] == '\n') {
        EndLine();
      } else if (rest.starts_with("//")) {
        length = std::min(rest.find('\n'), rest.size());
      } else if (rest.starts_with("/*")) {
        length = rest.find("*/", 2);
        is_sure_ = is_sure_ && length != kNowhere;
        length = length == kNowhere ? rest.size() : length + 2;
        is_spaced_ = true;
      } else if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
        is_spaced_ = true;
      } else {
        length = TokenLength(rest);
        if (length == kNowhere) {
          is_sure_ = false;
          length = std::min(rest.find('\n'), rest.size());
        }
        Add(rest.substr(0, length));
      }
      line_ += std::ranges::count(rest.substr(0, length), '\n');
      at_ += length;
    }
    EndLine();
  }

  // In the text as it was given.
  [[nodiscard]] std::size_t OffsetOf(const char& c) const {
    const auto at = static_cast<std::size_t>(&c - text_.data());
    return at + 2 * (std::ranges::upper_bound(splices_, at) - splices_.begin());
  }

  void EndLine() {
    if (listed_ != nullptr && !directive_.empty()) {
      listed_->push_back({.begin = OffsetOf(directive_.front().front()),
                          .end = OffsetOf(directive_.back().back()) + 1,
                          .tokens = {directive_.begin(), directive_.end()}});
    }
    if (!directive_.empty()) plain_.text += '\n';
    directive_.clear();
    is_spaced_ = starts_line_ = true;
  }

  [[nodiscard]] bool IsInDirective(std::string_view name) const {
    return directive_.size() > 1 && directive_[1].starts_with(name);
  }

  // A punctuator goes one character at a time. kNowhere if it cannot be told.
  [[nodiscard]] std::size_t TokenLength(std::string_view rest) const {
    if (IsQuoteOfC(rest[0])) {
      const bool is_raw =
          rest[0] == '"' && !is_spaced_ &&
          (last_ == "R" || last_ == "LR" || last_ == "uR" || last_ == "UR" || last_ == "u8R");
      return is_raw ? RawStringLength(rest) : QuotedLength(rest, rest[0]);
    }
    const bool names_header = (directive_.size() == 2 && IsInDirective("inc")) ||
                              (last_ == "(" && before_last_.starts_with("__has_include"));
    if (rest[0] == '<' && names_header) return QuotedLength(rest, '>');
    if (!IsInNameOfC(rest[0])) return rest.starts_with("%:") ? kNowhere : 1;  // That is a # too.
    std::size_t end = 1;
    for (const bool is_number = IsDecimalDigit(rest[0]); end < rest.size(); ++end) {
      const char c = rest[end];
      const bool separates_digits =
          c == '\'' && end + 1 < rest.size() && IsInNameOfC(rest[end + 1]);
      const bool is_in_number = c == '.' || separates_digits || IsSignedExponent(rest[end - 1], c);
      if (!IsInNameOfC(c) && !(is_number && is_in_number)) break;
    }
    return end;
  }

  // Compilers disagree on what follows a quote that is never closed, as in an #error's text.
  [[nodiscard]] std::size_t QuotedLength(std::string_view rest, char closer) const {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    for (std::size_t end = 1; end < line.size(); end += line[end] == '\\' ? 2 : 1) {
      if (line[end] == closer) return end + 1;
    }
    return !directive_.empty() && line.find("/*") == kNowhere ? line.size() : kNowhere;
  }

  [[nodiscard]] std::size_t RawStringLength(std::string_view rest) const {
    const std::size_t open = rest.substr(0, 18).find('(');
    if (!rules_.has_raw_strings || !is_sure_ || open == kNowhere) return kNowhere;
    const std::string closer = ')' + std::string(rest.substr(1, open - 1)) + '"';
    const std::size_t close = rest.find(closer, open);
    if (close == kNowhere) return kNowhere;
    // In here, a backslash before a line's end is text.
    const auto splice = std::ranges::upper_bound(splices_, at_);
    const std::size_t length = close + closer.size();
    return splice != splices_.end() && *splice < at_ + length ? kNowhere : length;
  }

  [[nodiscard]] bool NeedsSpaceBefore(std::string_view token) const {
    if (!is_spaced_ || plain_.text.empty() || plain_.text.back() == '\n') return false;
    // There, it tells a macro's text from its parameters.
    const bool follows_macro_name = directive_.size() == 3 && IsInDirective("define");
    return rules_.keeps_spaces || follows_macro_name || MayJoinInC(last_, token);
  }

  void Add(std::string_view token) {
    const bool starts_directive = starts_line_ && token == "#";
    if (starts_directive && !plain_.text.empty() && plain_.text.back() != '\n') plain_.text += '\n';
    if (NeedsSpaceBefore(token)) plain_.text += ' ';
    if (starts_directive || !directive_.empty()) directive_.push_back(token);
    if (IsInDirective("define") && last_ == "#" && token != "#") NoteHash();
    if (rules_.keeps_lines) NoteLine();
    plain_.text += token;
    before_last_ = std::exchange(last_, token);
    is_spaced_ = starts_line_ = false;
  }

  // For the token that follows a # in a macro.
  void NoteHash() {
    const std::size_t count = directive_.size();
    if (count < 5) return;
    const bool pastes = before_last_ == "#" && before_last_.data() + 1 == last_.data() &&
                        directive_[count - 4] != "#";
    const bool is_pragma = before_last_ == "(" && directive_[count - 4] == "_Pragma";
    plain_.stringifies = plain_.stringifies || !(pastes || is_pragma);
  }

  void NoteLine() {
    const std::ptrdiff_t line =
        line_ + (std::ranges::upper_bound(splices_, at_) - splices_.begin());
    if (line == std::exchange(noted_line_, line)) return;
    lines_ += std::to_string(plain_.text.size()) + ':' + std::to_string(line) + ' ';
  }

  PlainCRules rules_;
  std::string spliced_;
  std::vector<std::size_t> splices_;  // Where in `text_` a line was continued.
  std::string_view text_;
  std::size_t at_ = 0;
  std::ptrdiff_t line_ = 0;  // Without the splices.
  std::ptrdiff_t noted_line_ = -1;
  std::vector<DirectiveOfC>* listed_ = nullptr;
  bool is_sure_ = true;
  bool starts_line_ = true;
  bool is_spaced_ = true;
  std::string_view last_;
  std::string_view before_last_;
  std::vector<std::string_view> directive_;  // Its tokens so far.
  std::string lines_;
  PlainC plain_;
};

}  // namespace

std::optional<PlainC> ToPlainC(std::string_view text, PlainCRules rules) {
  if (IsReadInSeveralWays(text)) return std::nullopt;
  return PlainCWriter(text, rules).Write();
}

std::vector<DirectiveOfC> DirectivesOfCxx(std::string_view text) {
  return PlainCWriter(text, {.has_raw_strings = true}).ListDirectives();
}

}  // namespace tunefleet
