#include "platform/flags/program.h"

#include <fmt/core.h>

#include <cstdio>
#include <exception>

#include "core/base/text.h"
#include "platform/flags/command_parser.h"

namespace tunefleet {
namespace {

// The length of the "ESC [ numbers letter" that `text` starts with, or 0.
std::size_t ColourCodeLength(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

// The length of the control character that UTF-8 `text` starts with, or 0. Besides C0 and C1, those
// are the ones that break a line or turn its direction: U+2028 to U+202E and U+2066 to U+2069.
std::size_t ControlLength(std::string_view text) {
  if (text.starts_with("\xe2\x80") || text.starts_with("\xe2\x81")) {
    const int code = 0x2000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f);
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ? 3 : 0;
  }
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0) return 2;
  return (first < 0x20 && first != '\n' && first != '\t') || first == 0x7f ? 1 : 0;
}

}  // namespace

int ExitStatusFor(const Error& error) {
  switch (error.code()) {
    case Error::Code::kInvalidArgument:
    case Error::Code::kFailedPrecondition:
      return kExitBadInput;
    case Error::Code::kUnavailable:
    case Error::Code::kUnauthenticated:
    case Error::Code::kPermissionDenied:
      return kExitNoServer;
    default:
      return kExitFailed;
  }
}

std::string_view Version() { return TUNEFLEET_VERSION; }

int RunProgram(const Command& program, int argc, const char* const* argv) {
  const auto report = [&](const char* message) {
    std::fflush(stdout);
    std::fputs(fmt::format("{}: {}\n", program.name(), Printable(message)).c_str(), stderr);
  };
  try {
    const int status = CommandParser::Parse(program, argc, argv)();
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    report("the output could not be written");
  } catch (const Error& error) {
    report(error.what());
    return ExitStatusFor(error);
  } catch (const std::exception& error) {
    report(error.what());
  }
  return kExitFailed;
}

std::string Printable(std::string_view text) {
  const std::string clean = CleanText(text, text.size() + 3);
  std::string printable;
  for (std::string_view rest = clean; !rest.empty();) {
    std::size_t length = rest.starts_with("\r\n") ? 1 : ColourCodeLength(rest);
    if (length == 0) {
      length = ControlLength(rest);
      printable += length == 0 ? rest[0] : '?';
    }
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  return printable;
}

}  // namespace tunefleet
