#include "client/display/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <clocale>
#include <cmath>
#include <ctime>
#include <cwchar>

#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

std::string WithDigits(double number, int digits) {
  int decimals = digits - 1;
  // A number that rounds up to the next power of ten has one more digit before the point.
  double limit = 10 - 0.5 * std::pow(10, -decimals);
  while (decimals > 0 && number >= limit) {
    limit *= 10;
    --decimals;
  }
  return fmt::format("{:.{}f}", number, decimals);
}

std::string CalendarText(const std::tm& parts, bool utc) {
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), utc ? "%FT%TZ" : "%F %T", &parts);
  return text.data();
}

// Removes the first character of UTF-8 `text`, and returns how many columns it takes.
std::size_t TakeCharacter(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = std::clamp<std::size_t>(std::countl_one(lead), 1, text.size());
  auto code = static_cast<wchar_t>(lead & (0x7f >> length));
  for (const char next : text.substr(1, length - 1)) code = code << 6 | (next & 0x3f);
  text.remove_prefix(length);
  if (length == 1) return 1;
  // wcwidth needs a UTF-8 locale, whatever the user's is.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(kUtf8);
  const int width = wcwidth(code);
  uselocale(before);
  return width < 0 ? 1 : width;
}

}  // namespace

std::string TimeText(double time_ms) {
  if (time_ms >= 1000) return WithDigits(time_ms / 1000, 4) + " s";
  if (time_ms >= 0.9995) return WithDigits(time_ms, 4) + " ms";
  return WithDigits(time_ms * 1000, 4) + " us";
}

std::string NumberText(double number) {
  const bool is_long = std::abs(number) >= 1000 && std::abs(number) < 1e15;
  return is_long ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number);
}

std::string SpeedupText(double speedup) { return WithDigits(speedup, 3) + "x"; }

std::string DurationText(std::chrono::nanoseconds duration) {
  const auto seconds =
      std::max<std::int64_t>(0, std::chrono::round<std::chrono::seconds>(duration).count());
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string LocalTimeText(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return CalendarText(parts, false);
}

std::string UtcText(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return CalendarText(parts, true);
}

std::string GroupedDigits(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", GroupedDigits(count / 1000), count % 1000);
}

std::string Counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<const Values::value_type*> InOrder(const Values& values,
                                               std::span<const std::string> order) {
  std::vector<const Values::value_type*> entries;
  for (const auto& entry : values) entries.push_back(&entry);
  std::ranges::stable_sort(entries, {}, [order](const Values::value_type* entry) {
    return std::ranges::find(order, entry->first) - order.begin();
  });
  return entries;
}

std::string ValuesText(const Values& values, std::span<const std::string> order) {
  std::string text;
  for (const auto* entry : InOrder(values, order)) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", entry->first, ToText(entry->second));
  }
  return text.empty() ? "-" : OneLine(text);
}

std::string PlaceText(const Values& workload, std::string_view device, std::string_view toolkit) {
  return OneLine(fmt::format("{}{}, {}", workload.empty() ? "" : ValuesText(workload) + " on ",
                             device, toolkit));
}

std::string Indented(std::string_view text, std::string_view indent) {
  const std::string printable = Printable(text);
  std::string lines;
  for (std::string_view rest = printable; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines += fmt::format("{}{}\n", line.empty() ? "" : indent, line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return lines;
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=:,./@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string OneLine(std::string_view text, std::size_t width) {
  std::string line = Printable(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  if (TextWidth(line) <= width) return line;
  const std::string_view dots = std::string_view("...").substr(0, width);
  std::string_view rest = line;
  std::size_t end = 0;
  for (std::size_t used = dots.size(); (used += TakeCharacter(rest)) <= width;) {
    end = line.size() - rest.size();
  }
  return line.substr(0, end).append(dots);
}

std::size_t TextWidth(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += TakeCharacter(text);
  return width;
}

}  // namespace tunefleet::client
