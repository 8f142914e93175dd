#include "agent/compilers/read_files.h"

#include <utility>

#include "agent/backends/checks.h"
#include "agent/inputs/headers.h"
#include "agent/inputs/lines.h"
#include "agent/inputs/tool_messages.h"
#include "platform/system/capture.h"

namespace tunefleet::agent {
namespace {

constexpr char kRuleTarget[] = "tunefleet-kernel";

}  // namespace

// Asked twice, GNU ld also lists the members of thin archives.
std::vector<std::string> FlagsToListFiles() {
  return {"-MD", "-MF", "/proc/self/fd/1", "-MT", kRuleTarget, "-Wl,--trace,--trace"};
}

ListedFiles ParseListedFiles(std::string output) {
  for (std::size_t at = 0; (at = output.find("\\\n", at)) != std::string::npos;) {
    output.replace(at, 2, "  ");
  }
  ListedFiles listed;
  for (std::string_view line : SplitLines(output)) {
    if (const std::string_view rule = TextAfter(TextAfter(line, kRuleTarget), ": ");
        !rule.empty()) {
      AddPrerequisites(rule, listed.by_compiler);
      continue;
    }
    // Linkers write "PATH", "PATH(MEMBER)", "(PATH)MEMBER" or "-lNAME (PATH)"; mold adds a word.
    if (line.starts_with("trace: ")) line = TextAfter(line, " ");
    listed.by_linker.emplace_back(line);
    if (!Mentions(line, "(")) continue;
    for (std::string& part : SplitAtAny(line, "()")) listed.by_linker.push_back(std::move(part));
  }
  return listed;
}

Folders SystemHeaderFolders(ProcessOptions query) {
  for (const std::string& variable : HeaderVariables()) query.environment[variable.substr(1)] = "";
  const Captured run = RunAndCapture(query);
  if (WasEndedFromOutside(run)) {
    throw MachineFailure(query.argv[0] + " ended with " + run.status.Describe());
  }
  const std::string_view list = TextAfter(run.output, "<...> search starts here:\n");
  Folders folders;
  for (const std::string_view line : SplitLines(list)) {
    if (!line.starts_with(' ')) break;
    folders.emplace_back(Trimmed(line));
  }
  return folders;
}

}  // namespace tunefleet::agent
