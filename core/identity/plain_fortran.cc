#include <algorithm>
#include <array>
#include <cctype>

#include "core/identity/placeholders.h"
#include "core/identity/plain_text.h"

namespace tunefleet {
namespace {

constexpr std::string_view kFortranBlanks = " \t";
constexpr std::size_t kContinuationColumn = 5;

constexpr auto kJoiningPairsOfFortran = std::to_array<std::string_view>(
    {"**", "//", "==", "/=", "<=", ">=", "=>", "::", "(/", "/)", "/*", "*/", "<<", ">>", ".."});

std::string_view WithoutTrailingBlanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kFortranBlanks) + 1);
}

std::string_view WithoutOuterBlanks(std::string_view text) {
  text = WithoutTrailingBlanks(text);
  return text.substr(std::min(text.find_first_not_of(kFortranBlanks), text.size()));
}

// `comment` starts with its sign. As in !$omp, c$acc, !gcc$, !dir$ and !@cuf.
bool IsFortranDirective(std::string_view comment) {
  const std::string_view rest = comment.substr(1 + WordLength(comment.substr(1)));
  return rest.starts_with('$') || rest.starts_with('@');
}

// As in 5Ha ! b, where a count says how much of the line is text.
bool StartsHollerith(std::string_view rest) {
  const std::size_t end = rest.find_first_not_of("0123456789");
  return end > 0 && end < rest.size() && (rest[end] == 'H' || rest[end] == 'h');
}

// The line up to its comment, looking from `start` on. Nothing if a string goes on in the next one,
// or the preprocessor would see the start of a comment of its own.
std::optional<std::string_view> CodeOfFortranLine(std::string_view line, std::size_t start) {
  for (std::size_t at = start; at < line.size(); ++at) {
    if (line[at] == '!' && !IsFortranDirective(line.substr(at))) {
      return WithoutTrailingBlanks(line.substr(0, at));
    }
    if (line[at] == '"' || line[at] == '\'') at = line.find(line[at], at + 1);
    if (at == std::string_view::npos || StartsHollerith(line.substr(at))) return std::nullopt;
    at += std::max<std::size_t>(WordLength(line.substr(at)), 1) - 1;
  }
  return WithoutTrailingBlanks(line);
}

bool MayJoinInFortran(char a, char b) {
  const auto is_wordlike = [](unsigned char c) {
    return std::ispunct(c) == 0 ||
           std::string_view("_$.'\"").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const std::array pair = {a, b};
  return (is_wordlike(a) && is_wordlike(b)) ||
         std::ranges::count(kJoiningPairsOfFortran, std::string_view(pair.data(), pair.size())) > 0;
}

// Its strings are closed.
std::string WithFewestBlanks(std::string_view statement) {
  std::string plain;
  bool is_spaced = false;
  for (std::size_t at = 0; at < statement.size(); ++at) {
    const char c = statement[at];
    if (kFortranBlanks.find(c) != std::string_view::npos) {
      is_spaced = true;
      continue;
    }
    if (is_spaced && !plain.empty() && MayJoinInFortran(plain.back(), c)) plain += ' ';
    is_spaced = false;
    const std::size_t last = c == '"' || c == '\'' ? statement.find(c, at + 1) : at;
    plain += statement.substr(at, last + 1 - at);
    at = std::min(last, statement.size());
  }
  return plain;
}

class PlainFortranWriter {
 public:
  explicit PlainFortranWriter(bool is_fixed_form) : is_fixed_form_(is_fixed_form) {}

  // False if it cannot be sure of the line.
  bool Add(std::string_view line) {
    const std::string_view bare = WithoutOuterBlanks(line);
    if (is_in_c_comment_ || line.starts_with("/*")) return SkipCComment(bare);
    if (bare.empty()) return true;
    // The preprocessor acts on these wherever they stand, and puts arguments into strings.
    const bool may_quote_argument = bare.starts_with('#') && bare.find('(') != std::string::npos &&
                                    bare.find_first_of("'\"") != std::string::npos;
    if (bare.ends_with('\\') || bare.find("/*") != std::string::npos || may_quote_argument) {
      return false;
    }
    return is_fixed_form_ ? AddFixed(WithoutTrailingBlanks(line)) : AddFree(line, bare);
  }

  std::string Finish() && {
    EndStatement();
    return std::move(plain_);
  }

 private:
  bool SkipCComment(std::string_view bare) {
    const std::size_t end = bare.find("*/", is_in_c_comment_ ? 0 : 2);
    is_in_c_comment_ = end == std::string_view::npos;
    return is_in_c_comment_ || end + 2 == bare.size();
  }

  bool AddFixed(std::string_view line) {
    const std::size_t first = line.find_first_not_of(kFortranBlanks);
    const bool is_comment = std::string_view("cC*").find(line[0]) != std::string_view::npos ||
                            (line[first] == '!' && first != kContinuationColumn);
    if (is_comment && !IsFortranDirective(line.substr(first))) return true;
    const std::size_t start = std::min(line.find('\t'), kContinuationColumn) + 1;
    const auto code = is_comment || line[0] == '#' ? line : CodeOfFortranLine(line, start);
    if (code) plain_.append(*code) += '\n';
    return code.has_value();
  }

  bool AddFree(std::string_view line, std::string_view bare) {
    if (bare.starts_with('!') && !IsFortranDirective(bare)) return true;
    if (bare.starts_with('!') || bare.starts_with('#')) {
      EndStatement();
      plain_.append(bare.starts_with('#') ? WithoutTrailingBlanks(line) : bare) += '\n';
      return true;
    }
    std::optional<std::string_view> code = CodeOfFortranLine(bare, 0);
    if (!code) return false;
    if (statement_.ends_with('&')) {
      statement_.pop_back();
      if (code->starts_with('&')) {
        code->remove_prefix(1);
      } else {
        statement_ += ' ';
      }
    }
    statement_ += *code;
    if (!statement_.ends_with('&')) EndStatement();
    return true;
  }

  void EndStatement() {
    if (!statement_.empty()) plain_ += WithFewestBlanks(statement_) + '\n';
    statement_.clear();
  }

  bool is_fixed_form_;
  bool is_in_c_comment_ = false;
  std::string statement_;
  std::string plain_;
};

}  // namespace

std::optional<std::string> ToPlainFortran(std::string_view text, bool is_fixed_form) {
  PlainFortranWriter writer(is_fixed_form);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!writer.Add(line)) return std::nullopt;
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return std::move(writer).Finish();
}

}  // namespace tunefleet
