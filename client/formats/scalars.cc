#include "client/formats/scalars.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/base/error.h"
#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

// YAML takes `true`, `True` and `TRUE`, but not `tRue`.
bool IsSpellingOf(std::string_view text, std::string_view word) {
  if (text.size() != word.size() || LowerCase(text) != word) return false;
  return text.substr(1) == word.substr(1) ||
         std::ranges::none_of(text, [](unsigned char c) { return std::islower(c) != 0; });
}

std::string WithoutSeparators(std::string_view text) {
  const auto is_digit_at = [&](std::size_t i) {
    return i < text.size() && std::isxdigit(static_cast<unsigned char>(text[i])) != 0;
  };
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_' || !is_digit_at(i - 1) || !is_digit_at(i + 1)) digits += text[i];
  }
  return digits;
}

// Nothing unless all of `digits` is one number. `text` is for the message.
template <typename Number>
std::optional<Number> NumberFromDigits(std::string_view digits, std::string_view text,
                                       auto... base) {
  Number number{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number, base...);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    throw BadInput("the number " + job_checks::Quoted(text) +
                   " does not fit 64 bits; if it is meant as text, quote it");
  }
  return number;
}

std::optional<Value> PlainNumber(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const std::string_view size = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (size.empty() || (!IsDecimalDigit(size[0]) && size[0] != '.')) return std::nullopt;
  using Limits = std::numeric_limits<double>;
  if (LowerCase(size) == ".inf") return is_negative ? -Limits::infinity() : Limits::infinity();
  if (LowerCase(size) == ".nan") return Limits::quiet_NaN();

  const std::string sign = is_negative ? "-" : "";
  const std::string digits = WithoutSeparators(size);
  for (const auto& [prefix, base] : {std::pair{"0x", 16}, {"0o", 8}}) {
    if (!digits.starts_with(prefix) || digits[2] == '-') continue;
    return NumberFromDigits<std::int64_t>(sign + digits.substr(2), text, base);
  }
  if (const auto integer = NumberFromDigits<std::int64_t>(sign + digits, text)) return *integer;
  return NumberFromDigits<double>(sign + digits, text);
}

std::optional<double> SecondsIn(std::string_view unit) {
  struct Unit {
    double seconds;
    std::array<std::string_view, 5> names;
  };
  static constexpr auto kUnits = std::to_array<Unit>({
      {1e-9, {"ns"}},
      {1e-6, {"us", "µs"}},
      {1e-3, {"ms"}},
      {1, {"s", "sec", "secs", "second", "seconds"}},
      {60, {"m", "min", "mins", "minute", "minutes"}},
      {3600, {"h", "hr", "hour", "hours"}},
      {86400, {"d", "day", "days"}},
  });
  for (const Unit& known : kUnits) {
    if (!unit.empty() && std::ranges::count(known.names, unit) > 0) return known.seconds;
  }
  return std::nullopt;
}

}  // namespace

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string WithoutDotSlash(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return std::string(path);
}

bool IsNullText(std::string_view text) {
  return text.empty() || text == "~" || IsSpellingOf(text, "null");
}

Value PlainValue(std::string_view text) {
  if (IsSpellingOf(text, "true")) return true;
  if (IsSpellingOf(text, "false")) return false;
  return PlainNumber(text).value_or(std::string(text));
}

std::optional<std::chrono::nanoseconds> DurationFromText(std::string_view text) {
  constexpr double kCenturySeconds = 3e9;
  const std::string spelling = WithoutSeparators(LowerCase(text));
  std::string_view rest = spelling;
  const auto skip_spaces = [&] {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  };
  double seconds = 0;
  for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
    double count = 0;
    const auto [stop, error] = std::from_chars(rest.data(), rest.data() + rest.size(), count);
    if (error != std::errc{} || !std::isfinite(count) || count < 0) return std::nullopt;
    rest.remove_prefix(stop - rest.data());
    skip_spaces();
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789 "));
    const std::optional<double> unit = is_first && rest.empty() ? 1 : SecondsIn(name);
    if (!unit) return std::nullopt;
    seconds += count * *unit;
    rest.remove_prefix(name.size());
    skip_spaces();
  }
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double>(std::min(seconds, kCenturySeconds)));
}

}  // namespace tunefleet::formats
