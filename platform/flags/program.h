#pragma once

#include <string>
#include <string_view>

#include "core/base/error.h"
#include "platform/flags/command.h"

namespace tunefleet {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;  // The job failed, or nothing was found.
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitNoServer = 3;  // Or not allowed.

[[nodiscard]] int ExitStatusFor(const Error& error);

// The release: "0.1.0".
[[nodiscard]] std::string_view Version();

// All of a main(): reads the command line into `program`'s variables, answers --help and --version,
// runs the command that was named, and returns the exit status. Whatever is thrown is written to
// stderr as "NAME: message".
[[nodiscard]] int RunProgram(const Command& program, int argc, const char* const* argv);

// `text` with "?" for whatever could drive a terminal or is not UTF-8. Newlines and tabs stay, and
// colour codes are dropped.
[[nodiscard]] std::string Printable(std::string_view text);

}  // namespace tunefleet
