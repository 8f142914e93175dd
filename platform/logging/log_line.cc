#include "platform/logging/log_line.h"

#include <fmt/chrono.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/text.h"

namespace tunefleet {
namespace {

// Container runtimes split lines at 16 KiB.
constexpr std::size_t kMostMessageBytes = 8000;
constexpr std::size_t kMostFieldBytes = 300;

// The code point that clean, non-empty `text` starts with, and its length in bytes.
std::pair<char32_t, std::size_t> FirstCodePoint(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return {first, 1};
  const std::size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  char32_t code = first & (0x7f >> length);
  for (std::size_t i = 1; i < length; ++i) code = code << 6 | (text[i] & 0x3f);
  return {code, length};
}

// Controls, and what breaks a line or turns its direction.
bool IsUnprintable(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// With JSON's escapes. A JSON library would let C1 controls and direction marks through.
std::string Escaped(std::string_view bytes, std::size_t limit, bool is_quoted) {
  const std::string clean = CleanText(bytes, limit);
  std::string escaped;
  for (std::string_view rest = clean; !rest.empty();) {
    const auto [code, length] = FirstCodePoint(rest);
    if (code == '\n' || code == '\t') {
      escaped += code == '\n' ? "\\n" : "\\t";
    } else if (IsUnprintable(code)) {
      escaped += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      if (is_quoted && (code == '"' || code == '\\')) escaped += '\\';
      escaped += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return is_quoted ? '"' + escaped + '"' : escaped;
}

// Those that are known, with their values as JSON.
std::vector<std::pair<const char*, std::string>> KnownFields(const LogFields& fields) {
  std::vector<std::pair<const char*, std::string>> known;
  for (const auto& [name, id] : {std::pair{"job", fields.job}, {"lease", fields.lease}}) {
    if (id != 0) known.emplace_back(name, std::to_string(id));
  }
  for (const auto& [name, text] : {std::pair{"agent", fields.agent},
                                   {"host", fields.host},
                                   {"device", fields.device},
                                   {"toolkit", fields.toolkit}}) {
    if (!text.empty()) known.emplace_back(name, Escaped(text, kMostFieldBytes, /*is_quoted=*/true));
  }
  return known;
}

std::int64_t MillisecondOf(std::chrono::system_clock::time_point time) {
  return time.time_since_epoch() / std::chrono::milliseconds(1) % 1000;
}

}  // namespace

std::string FormatAsText(const LogLine& line) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(line.time);
  std::tm local{};
  localtime_r(&seconds, &local);
  std::string text =
      fmt::format("[{:%F %T}.{:03}] [{}] [{}] {}", local, MillisecondOf(line.time), line.program,
                  line.level, Escaped(line.message, kMostMessageBytes, /*is_quoted=*/false));
  for (const auto& [name, value] : KnownFields(line.fields)) {
    text += fmt::format(" {}={}", name, value);
  }
  return text + '\n';
}

std::string FormatAsJson(const LogLine& line) {
  std::string text = fmt::format(
      R"({{"time":"{:%FT%T}.{:03}Z","level":"{}","program":"{}","message":{})",
      fmt::gmtime(std::chrono::system_clock::to_time_t(line.time)), MillisecondOf(line.time),
      line.level, line.program, Escaped(line.message, kMostMessageBytes, /*is_quoted=*/true));
  for (const auto& [name, value] : KnownFields(line.fields)) {
    text += fmt::format(R"(,"{}":{})", name, value);
  }
  return text + "}\n";
}

}  // namespace tunefleet
