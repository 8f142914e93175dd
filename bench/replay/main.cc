// Replays recorded compile and run times through the search. bench/run.py reads what it prints.

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "bench/replay/node.h"
#include "platform/flags/program.h"

namespace tunefleet::bench {
namespace {

constexpr std::size_t kTrials = 200;

struct Flags {
  std::vector<std::string> recordings;
  std::size_t seeds = 20;
  std::uint64_t first_seed = 0;
  std::size_t compilers = 8;
};

void Print(const std::string& name, std::string_view start, std::uint64_t seed,
           const std::vector<Gain>& gains) {
  for (const Gain& gain : gains) {
    fmt::print("{}\t{}\t{}\t{:.3f}\t{:.6f}\t{}\n", name, start, seed, gain.at_ms / 1000, gain.score,
               gain.trials);
  }
}

int Run(const Flags& flags) {
  std::map<std::string, ReplayedNode> nodes;
  for (const std::string& path : flags.recordings) {
    nodes.try_emplace(path, client::ReadRecording(path), flags.compilers);
  }
  for (std::uint64_t seed = flags.first_seed; seed < flags.first_seed + flags.seeds; ++seed) {
    std::map<std::string, Prior> searched;
    for (const auto& [path, node] : nodes) {
      searched[path] = SimulatePrior(node.recorded(), kTrials, seed);
    }
    for (const auto& [path, node] : nodes) {
      std::vector<Prior> priors;
      for (const auto& [other_path, other] : nodes) {
        if (other_path != path && other.recording().kernel_name == node.recording().kernel_name) {
          priors.push_back(searched.at(other_path));
        }
      }
      Print(path, "cold", seed, node.Search(seed, kTrials, {}));
      Print(path, "warm", seed, node.Search(seed, kTrials, priors));
    }
  }
  return kExitDone;
}

int Main(int argc, char** argv) {
  Flags flags;
  Command program("replay_bench",
                  "Simulates searches on one GPU. Prints a line for each gain: the recording, cold "
                  "or warm, the seed, seconds, the score, and trials.");
  program.Positional("RECORDING", flags.recordings, "Kernel Tuner caches");
  program.Option("--seeds", "N", flags.seeds, "Runs on each recording (default: 20)").Within(1);
  program.Option("--first-seed", "N", flags.first_seed, "The first run's seed (default: 0)");
  program.Option("--compilers", "N", flags.compilers, "Compile processes (default: 8)").Within(1);
  program.OnRun([&flags] { return Run(flags); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
