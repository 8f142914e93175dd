#include "client/selftest/selftest.h"

#include <fmt/core.h>

#include <memory>
#include <sstream>

#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct SelftestFlags {
  std::vector<std::string> devices;
  std::int64_t timeout_s = 160;  // With the clearing up, under three minutes.
};

int RunSelftestCommand(const SelftestFlags& flags, const Context& context) {
  std::vector<std::string> patterns = flags.devices;  // A comma may also belong to a name.
  for (const std::string& list : flags.devices) {
    std::istringstream items(list);
    for (std::string item; std::getline(items >> std::ws, item, ',');) patterns.push_back(item);
  }
  Remark("Testing this machine's devices. That takes up to three minutes.");
  const selftest::Findings findings =
      selftest::RunSelftest({.device_patterns = patterns,
                             .time_limit = std::chrono::seconds(flags.timeout_s),
                             .on_check = [](const Device& device, const selftest::Check& check) {
                               Remark(fmt::format("{} {}: {}", selftest::LabelOf(device),
                                                  check.name, check.ok ? "ok" : "FAILED"));
                             }});
  if (context.json) {
    PrintJson(selftest::FindingsJson(findings));
  } else {
    Print(selftest::FindingsText(findings));
  }
  return findings.ok() ? kExitDone : kExitFailed;
}

}  // namespace

void DeclareSelftest(Command& command, Context& context) {
  const auto flags = std::make_shared<SelftestFlags>();
  command.Option("--devices", "PATTERN[,...]", flags->devices,
                 "Test only these, as for the agent: gpu, cuda, cuda:1, '*A100*' (default: all)");
  command
      .Option("--timeout", "SECONDS", flags->timeout_s,
              "Checks that have not ended by then fail (default: 160)")
      .Within(1, 86400);
  command.SetNotes(
      "It runs the conformance suite and real jobs on each device, through temporary servers of\n"
      "its own, and prints a report to paste into a bug. Use an idle machine: it provokes hangs "
      "and\n"
      "illegal accesses. The exit status is 1 if a check fails.");
  command.OnRun([flags, &context] { return RunSelftestCommand(*flags, context); });
}

}  // namespace tunefleet::client
