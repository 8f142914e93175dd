#pragma once

#include <functional>
#include <string>

namespace tunefleet {

class Command;

struct LogFlags {
  std::string format = "text";
  std::string level = "info";
};

// --log-format and --log-level.
void DeclareLogFlags(Command& program, LogFlags& flags);

// Sends what spdlog and gRPC log to stderr, as `flags` say, and returns the exit status of `work`.
// In a log of JSON, what `work` throws becomes the last line; otherwise it is left to RunProgram.
// `program` is "server" or "agent". Throws Error for a bad flag.
[[nodiscard]] int RunWithLog(const std::string& program, const LogFlags& flags,
                             const std::function<int()>& work);

}  // namespace tunefleet
