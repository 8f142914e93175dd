#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "platform/logging/log_scope.h"

namespace tunefleet {

struct LogLine {
  std::chrono::system_clock::time_point time;
  std::string_view program;
  std::string_view level;
  std::string_view message;
  LogFields fields{};
};

// Both give one line of valid UTF-8, with its newline, whatever bytes the message and the fields
// hold. Nothing in it can drive a terminal, and very long text is cut.
[[nodiscard]] std::string FormatAsText(const LogLine& line);
[[nodiscard]] std::string FormatAsJson(const LogLine& line);

}  // namespace tunefleet
