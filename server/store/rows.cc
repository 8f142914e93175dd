#include "server/store/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/error.h"

namespace tunefleet::server {
namespace {

using std::chrono::microseconds;

[[noreturn]] void RefuseField(std::string_view what, std::string_view text) {
  throw Error(Error::Code::kInternal, fmt::format("the database gave {}: {:.80}", what, text));
}

template <typename Number>
Number ParseNumber(std::string_view text) {
  Number number{};
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) {
    RefuseField("a bad number", text);
  }
  return number;
}

int HexDigit(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

}  // namespace

Param::Param(std::string text) : text_(std::move(text)) {
  // libpq would cut it there without a word.
  if (text_->find('\0') != std::string::npos) throw BadInput("text may not hold a NUL character");
}

Param::Param(double number) : text_(fmt::format("{}", number)) {}

Param::Param(Bytes bytes) : text_(std::string(2 + 2 * bytes.data.size(), '\\')) {
  constexpr const char* kDigits = "0123456789abcdef";
  char* out = text_->data() + 1;
  *out++ = 'x';
  for (const char byte : bytes.data) {
    *out++ = kDigits[static_cast<unsigned char>(byte) / 16];
    *out++ = kDigits[static_cast<unsigned char>(byte) % 16];
  }
}

Param::Param(std::chrono::nanoseconds interval)
    : text_(fmt::format("{:.6f} seconds", std::chrono::duration<double>(interval).count())) {}

Param::Param(std::chrono::system_clock::time_point time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(std::chrono::floor<microseconds>(time - day));
  text_ = fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}+00", int{date.year()},
                      unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                      clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

void Param::AppendElement(const Param& element) {
  std::string& text = *text_;
  if (text.size() > 1) text += ',';
  if (!element.text_) {
    text += "NULL";
    return;
  }
  text += '"';
  for (const char letter : *element.text_) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  text += '"';
}

const std::optional<std::string>& Row::Field(std::string_view column) const {
  const auto found = std::ranges::find(*columns_, column);
  if (found == columns_->end()) RefuseField("no such column", column);
  return fields_[found - columns_->begin()];
}

const std::string& Row::Text(std::string_view column) const {
  const std::optional<std::string>& field = Field(column);
  if (!field) RefuseField("a null", column);
  return *field;
}

std::int64_t Row::Int(std::string_view column) const {
  return ParseNumber<std::int64_t>(Text(column));
}

double Row::Double(std::string_view column) const { return ParseNumber<double>(Text(column)); }

std::string Row::Binary(std::string_view column) const {
  const std::string& hex = Text(column);
  if (!hex.starts_with("\\x")) RefuseField("bad bytes", hex);
  std::string bytes(hex.size() / 2 - 1, '\0');
  const char* digits = hex.data();
  for (char& byte : bytes) {
    digits += 2;
    byte = static_cast<char>(HexDigit(digits[0]) * 16 + HexDigit(digits[1]));
  }
  return bytes;
}

// Sessions are set to UTC and ISO: "2031-04-05 06:07:08.9+00".
std::chrono::system_clock::time_point Row::Time(std::string_view column) const {
  const std::string_view text = Text(column);
  if (text.size() < 22) RefuseField("a bad time", text);
  const auto part = [&](std::size_t at) { return ParseNumber<int>(text.substr(at)); };
  const std::chrono::sys_days day = std::chrono::year(part(0)) / part(5) / part(8);
  const std::chrono::duration<double> seconds(ParseNumber<double>(text.substr(17)));
  return day + std::chrono::hours(part(11)) + std::chrono::minutes(part(14)) +
         std::chrono::round<microseconds>(seconds);
}

std::vector<std::string> Row::Texts(std::string_view column) const {
  const std::string& text = Text(column);
  std::vector<std::string> elements;
  if (text.size() > 2) elements.emplace_back();
  bool quoted = false;
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] == '"') {
      quoted = !quoted;
    } else if (text[at] == ',' && !quoted) {
      elements.emplace_back();
    } else {
      elements.back() += text[text[at] == '\\' ? ++at : at];
    }
  }
  return elements;
}

std::vector<std::int64_t> Row::Ints(std::string_view column) const {
  std::vector<std::int64_t> numbers;
  for (const std::string& text : Texts(column)) numbers.push_back(ParseNumber<std::int64_t>(text));
  return numbers;
}

}  // namespace tunefleet::server
