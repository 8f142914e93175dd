#include "agent/command/supervised_command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "agent/worker/protocol/frame.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

SupervisedRun RunSupervised(const CommandLine& command, const Confinement& confinement,
                            const std::map<std::string, std::string>& environment,
                            const std::filesystem::path& working_dir,
                            const std::filesystem::path& scratch, CaptureOptions capture) {
  const TempDir temporary("tmp", scratch);
  // The supervisor itself must not start with the job's LD_LIBRARY_PATH, or among its files.
  CommandLine argv = {FindSiblingProgram("tunefleet-worker"), "--run", temporary.path(),
                      working_dir};
  for (const auto& [name, value] : environment) argv.push_back(fmt::format("{}={}", name, value));
  argv.emplace_back("--");
  argv.insert(argv.end(), command.begin(), command.end());

  const auto [ours, theirs] = MakeSocketPair();
  ProcessOptions supervisor{.argv = argv,
                            .working_dir = temporary.path(),
                            .descriptors = {{kChannelFd, theirs.get()}},
                            .death_signal = SIGTERM};
  Confinement own = confinement;
  own.isolation.writable.push_back(scratch);
  const Fd rules = own.ApplyTo(supervisor, temporary.path());
  std::optional<MemoryBudget::Share> memory;
  bool out_of_memory = false;
  capture.ask_to_end = true;
  capture.watch = [&](pid_t pid) {
    if (!memory) memory.emplace(*confinement.memory_budget, pid);
    out_of_memory = memory->Look().resident_bytes > confinement.memory_bytes;
    return !out_of_memory;
  };
  Captured captured = RunAndCapture(supervisor, capture);
  if (memory) memory->Rest(capture.stop);
  // We go on to read and remove files in there, with more rights than the command had.
  std::filesystem::permissions(scratch, std::filesystem::perms::owner_all);
  if (std::filesystem::is_symlink(working_dir)) std::filesystem::remove(working_dir);
  if (capture.stop.stop_requested()) throw Error(Error::Code::kCancelled, "the run was stopped");
  if (!WaitReadable(ours.get(), DeadlineIn({}))) return {std::move(captured), out_of_memory};
  std::array<char, 256> cause{};
  if (read(ours.get(), cause.data(), cause.size() - 1) < 0) throw SystemError("cannot read");
  throw Error(Error::Code::kFailedPrecondition,
              fmt::format("cannot run {}: {}", command.front(), cause.data()));
}

}  // namespace tunefleet::agent
