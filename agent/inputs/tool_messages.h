#pragma once

// What compilers, linkers and build tools say when the node is at fault, and not the source.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "platform/system/capture.h"

namespace tunefleet::agent {

// By a signal that operators and the system send. A shell passes it on as an exit status.
[[nodiscard]] bool WasKilled(const Captured& run);

// The same for it, or for a process of its own that its log tells of.
[[nodiscard]] bool WasEndedFromOutside(const Captured& run);

[[nodiscard]] bool RanOutOfMemoryOrDisk(std::string_view log);

// A header, a library, a package or a program.
[[nodiscard]] bool ReportsMissingFile(std::string_view log);

// About `bytes` of a failed build's log, whose last words rarely hold the cause: from its first
// error on. If any line reports a missing file, then one of these does.
[[nodiscard]] std::string CauseInBuildLog(std::string_view log, std::size_t bytes);

// The headers and Fortran modules that a compiler could not find.
[[nodiscard]] std::set<std::string> MissingHeaders(std::string_view log);

// Adds the paths in one line of a rule of make's.
void AddPrerequisites(std::string_view text, std::vector<std::string>& paths);

}  // namespace tunefleet::agent
