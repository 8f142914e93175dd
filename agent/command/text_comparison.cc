#include "agent/command/text_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <compare>
#include <map>
#include <optional>
#include <tuple>

#include "agent/verify/failure.h"
#include "core/base/text.h"

namespace tunefleet::agent {
namespace {

constexpr std::string_view kSpaces = " \t\r\v\f";
constexpr std::string_view kWordEnds = " \t\r\v\f,;:=()[]{}<>\"'|%";
constexpr std::size_t kMostLabels = 64;
constexpr std::size_t kMostColumns = 16;
constexpr std::size_t kFewestRows = 8;
constexpr std::size_t kNumbersForEachExcuse = 8;
constexpr double kMostRelativeNoise = 1e-3;

// A number, a sign of punctuation, or anything else between those and spaces.
struct Word {
  [[nodiscard]] bool is_integer() const {
    return number && text.find_first_not_of("+-0123456789") == std::string_view::npos;
  }
  [[nodiscard]] bool is_label() const {
    return !number && kWordEnds.find(text.front()) == std::string_view::npos;
  }

  std::string_view text;
  std::optional<double> number;
};

struct Line {
  std::string_view text;
  std::size_t number = 0;
};

std::optional<double> NumberIn(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  std::string text(word);
  std::ranges::replace(text, 'D', 'e');  // Fortran's exponent.
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Nothing at the end of `line`.
std::optional<Word> TakeWord(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kSpaces), line.size()));
  if (line.empty()) return std::nullopt;
  const std::string_view text =
      line.substr(0, std::max<std::size_t>(line.find_first_of(kWordEnds), 1));
  line.remove_prefix(text.size());
  return Word{text, NumberIn(text)};
}

bool ComesBefore(Line left, Line right) {
  while (true) {
    const std::optional<Word> one = TakeWord(left.text);
    const std::optional<Word> other = TakeWord(right.text);
    if (!one || !other) return other.has_value();
    if (one->number.has_value() != other->number.has_value()) return one->number.has_value();
    const std::weak_ordering order =
        one->number ? std::weak_order(*one->number, *other->number) : one->text <=> other->text;
    if (std::is_neq(order)) return std::is_lt(order);
  }
}

std::vector<Line> LinesWithWords(std::string_view text, bool sorted) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(kSpaces) != std::string_view::npos) lines.push_back({line, number});
  }
  if (sorted) std::ranges::stable_sort(lines, ComesBefore);
  return lines;
}

// How finely a finite number is printed.
struct Digits {
  int significant = 0;
  int last_place = 0;  // As a power of 10.
};

Digits DigitsOf(std::string_view text) {
  const std::string_view mantissa = text.substr(0, text.find_first_of("eED"));
  std::string_view exponent = text.substr(std::min(mantissa.size() + 1, text.size()));
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  short power = 0;
  std::from_chars(exponent.data(), exponent.data() + exponent.size(), power);
  Digits digits{.last_place = power};
  bool is_fraction = false;
  for (const char c : mantissa) {
    if (c == '.') is_fraction = true;
    if (c < '0' || c > '9') continue;
    if (c != '0' || digits.significant > 0) ++digits.significant;
    if (is_fraction) --digits.last_place;
  }
  return digits;
}

// Short numbers such as 0.5 and 0.6 may well be exact.
bool DiffersInLastDigit(const Word& got, const Word& right) {
  const double difference = std::abs(got.number.value() - right.number.value());
  if (difference == 0 || !std::isfinite(difference)) return false;
  const Digits finer =
      std::ranges::min(DigitsOf(got.text), DigitsOf(right.text), {}, &Digits::last_place);
  const bool is_fixed = right.text.find_first_of("eED") == std::string_view::npos;
  return (finer.significant >= 4 || (is_fixed && finer.last_place <= -2)) &&
         difference < 1.5 * std::pow(10.0, finer.last_place);
}

bool AreEqualIntegers(const Word& got, const Word& right) {
  constexpr double kLargestExact = 0x1p53;
  return got.text == right.text ||
         (got.number == right.number && std::abs(right.number.value()) < kLargestExact);
}

// Sorts a text's numbers into series, so that large ones do not excuse errors in small ones of
// another kind: by the last word before them, and in a table by their column.
class SeriesList {
 public:
  SeriesList(const std::vector<Line>& right, const TextRules& rules) : rules_(rules) {
    std::size_t longest = 0;
    std::string_view label;
    for (Line line : right) {
      std::size_t column = 0;
      while (const std::optional<Word> word = TakeWord(line.text)) {
        if (word->is_label()) std::tie(label, column) = std::pair(word->text, 0);
        if (word->number && column++ == 0 && rows_.size() <= kMostLabels) ++rows_[label];
        longest = std::max(longest, column);
      }
    }
    has_labels_ = rows_.size() <= kMostLabels;
    has_columns_ = longest > 1 && longest <= kMostColumns;
    if (!has_labels_) rows_ = {{"", right.size()}};
  }

  void StartLine() { column_ = 0; }

  // For a word that needs no further comparison.
  void Skip(const Word& right) {
    if (right.number) ++column_;
    if (!right.is_label() || !has_labels_) return;
    label_ = right.text;
    column_ = 0;
  }

  void Add(const Word& got, const Word& right) {
    const bool is_table = has_columns_ && rows_.at(label_) >= kFewestRows;
    Entry& entry = entries_[{label_, is_table ? std::min(++column_, kMostColumns) : 0}];
    if (DiffersInLastDigit(got, right)) entry.last_digits.push_back(entry.series.got.size());
    entry.series.got.push_back(got.number.value());
    entry.series.right.push_back(right.number.value());
    const double difference = std::abs(*got.number - *right.number);
    if (difference < kMostRelativeNoise * std::abs(*right.number)) {
      entry.series.noise = std::max(entry.series.noise, difference);
    }
  }

  [[nodiscard]] std::vector<NumberSeries> Take() && {
    std::vector<NumberSeries> all;
    for (auto& [place, entry] : entries_) {
      NumberSeries& series = all.emplace_back(std::move(entry.series));
      series.name = NameFor(place);
      if (!rules_.excuses_last_digit ||
          entry.last_digits.size() > series.got.size() / kNumbersForEachExcuse) {
        continue;
      }
      for (const std::size_t index : entry.last_digits) series.got[index] = series.right[index];
    }
    return all;
  }

 private:
  using Place = std::pair<std::string_view, std::size_t>;  // A label, and a column or 0.
  struct Entry {
    NumberSeries series{};
    std::vector<std::size_t> last_digits{};  // The numbers that differ only there.
  };

  [[nodiscard]] std::string NameFor(const Place& place) const {
    const auto& [label, column] = place;
    if (column > 0) return fmt::format("{} (column {})", rules_.file, column);
    if (label.empty()) return rules_.file;
    return fmt::format("{} (after \"{}\")", rules_.file, CleanText(label, 40));
  }

  const TextRules& rules_;
  std::map<std::string_view, std::size_t> rows_;  // Of numbers after each label.
  bool has_labels_ = false;
  bool has_columns_ = false;
  std::string_view label_;
  std::size_t column_ = 0;
  std::map<Place, Entry> entries_;
};

void CompareLine(Line got, Line right, const TextRules& rules, SeriesList& series) {
  const auto describe = [](const std::optional<Word>& word) {
    return word ? '"' + CleanText(word->text, 80) + '"' : "no more";
  };
  series.StartLine();
  while (true) {
    const std::optional<Word> ours = TakeWord(got.text);
    const std::optional<Word> theirs = TakeWord(right.text);
    if (!ours && !theirs) return;
    const bool are_numbers = ours && theirs && ours->number && theirs->number;
    if (are_numbers && !(rules.integers_are_exact && ours->is_integer() && theirs->is_integer())) {
      series.Add(*ours, *theirs);
    } else if (are_numbers ? AreEqualIntegers(*ours, *theirs)
                           : ours && theirs && ours->text == theirs->text) {
      series.Skip(*theirs);
    } else {
      throw WrongResult(fmt::format("line {} of {} has {} where {} has {}", got.number, rules.file,
                                    describe(ours), rules.source, describe(theirs)),
                        Failure::Trait::kDisagrees);
    }
  }
}

}  // namespace

std::vector<NumberSeries> CompareWords(std::string_view got, std::string_view right,
                                       const TextRules& rules) {
  const std::vector<Line> ours = LinesWithWords(got, rules.sorts_lines);
  const std::vector<Line> theirs = LinesWithWords(right, rules.sorts_lines);
  if (ours.size() != theirs.size()) {
    throw WrongResult(fmt::format("{} has {} lines, but {} has {}", rules.file, ours.size(),
                                  rules.source, theirs.size()),
                      Failure::Trait::kDisagrees);
  }
  SeriesList series(theirs, rules);
  for (std::size_t i = 0; i < ours.size(); ++i) CompareLine(ours[i], theirs[i], rules, series);
  return std::move(series).Take();
}

}  // namespace tunefleet::agent
