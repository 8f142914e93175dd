#include "agent/inputs/tool_messages.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <initializer_list>
#include <utility>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {
namespace {

constexpr std::array<std::pair<int, const char*>, 4> kOutsideSignals = {
    {{SIGKILL, "Killed"}, {SIGTERM, "Terminated"}, {SIGINT, "Interrupt"}, {SIGHUP, "Hangup"}}};

bool SaysAny(std::string_view log, std::initializer_list<std::string> texts) {
  return std::ranges::any_of(
      texts, [&](const std::string& text) { return log.find(text) != std::string_view::npos; });
}

}  // namespace

bool WasKilled(const Captured& run) {
  constexpr int kShellOffset = 128;
  return !run.timed_out && std::ranges::any_of(kOutsideSignals, [&](const auto& signal) {
    return run.status.signal == signal.first || run.status.code == kShellOffset + signal.first;
  });
}

// Compiler drivers, make and ninja outlive the process that gets the signal, and only tell of it.
bool WasEndedFromOutside(const Captured& run) {
  const auto is_told = [log = run.output + run.errors](const std::pair<int, std::string>& signal) {
    const auto& [number, name] = signal;
    return SaysAny(log,
                   {name + " signal terminated program", "unable to execute command: " + name,
                    "] " + name + "\n", "terminated with signal " + std::to_string(number) + " ",
                    "died due to signal " + std::to_string(number) + " ",
                    "build stopped: interrupted by user"});
  };
  return WasKilled(run) ||
         (!run.ok() && !run.timed_out && std::ranges::any_of(kOutsideSignals, is_told));
}

bool RanOutOfMemoryOrDisk(std::string_view log) {
  return SaysAny(log, {"No space left on device", "Disk quota exceeded", "File size limit exceeded",
                       "memory exhausted", "out of memory allocating", "LLVM ERROR: out of memory",
                       "Cannot allocate memory", "Catastrophic error: out of memory",
                       "Memory allocation failure"});
}

bool ReportsMissingFile(std::string_view log) {
  return !MissingHeaders(log).empty() ||
         SaysAny(log, {"cannot find -l", "cannot find /", "unable to find library",
                       "library not found", "no such file or directory: '/", "error: cannot open /",
                       "cannot open shared object file", "Could NOT find",
                       "Could not find a package", "ModuleNotFoundError", "command not found",
                       ": not found", "] Error 127", "No rule to make target '/"});
}

std::string CauseInBuildLog(std::string_view log, std::size_t bytes) {
  constexpr std::size_t kLineBytes = 500;
  constexpr int kMostEarlierLines = 3;
  std::size_t first = std::string_view::npos;
  for (const char* mark :
       {"error:", "Error", "undefined reference", ": No such file or directory\nmake"}) {
    first = std::min(first, log.find(mark));
  }
  const std::size_t start = first == std::string_view::npos
                                ? log.size() - std::min(log.size(), bytes)
                                : log.rfind('\n', first) + 1;
  std::string cause(log.substr(start, bytes));
  const std::vector<std::string> lines = SplitAtAny(log, "\n");
  int added = 0;
  for (auto line = lines.rbegin(); line != lines.rend() && added < kMostEarlierLines; ++line) {
    if (!ReportsMissingFile(*line) || cause.find(*line) != std::string::npos) continue;
    cause.insert(0, line->substr(line->size() - std::min(line->size(), kLineBytes)) + '\n');
    ++added;
  }
  return cause;
}

std::set<std::string> MissingHeaders(std::string_view log) {
  // What stands before and after the name.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kForms = {{
      {"rror: ", ": No such file or directory"},  // GCC
      {" '", "' file not found"},                 // Clang, and so most OpenCL drivers
      {"open source file \"", "\""},              // NVRTC
      {"open included file '", "'"},              // GFortran
      {"open module file '", "'"},
  }};
  std::set<std::string> names;
  for (const std::string& line : SplitAtAny(log, "\n")) {
    for (const auto& [before, after] : kForms) {
      const std::size_t marker = line.find(before);
      if (marker == std::string::npos) continue;
      const std::size_t start = marker + before.size();
      const std::size_t end = line.find(after, start);
      if (end != std::string::npos) names.insert(line.substr(start, end - start));
    }
  }
  return names;
}

void AddPrerequisites(std::string_view text, std::vector<std::string>& paths) {
  std::string path;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      path += text[++at];
    } else if (at < text.size() && text[at] != ' ') {
      path += text[at];
    } else if (!path.empty()) {
      paths.push_back(std::exchange(path, {}));
    }
  }
}

}  // namespace tunefleet::agent
