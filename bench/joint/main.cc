// Holds the search of many workloads to its targets. docs/benchmarks.md shows the results.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "bench/joint/models.h"
#include "bench/joint/problem.h"
#include "client/recordings/simulation.h"
#include "platform/flags/program.h"

namespace tunefleet::bench {
namespace {

struct Flags {
  std::optional<std::string> recordings;
  std::size_t seeds = 10;
  std::uint64_t first_seed = 0;
  std::size_t pending = 1;
  bool more = false;
};

// For each kernel that was recorded on several devices with the same values, those as workloads.
std::map<std::string, Problem> ReadDevices(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder)) throw BadInput(folder.string() + " is not a folder");
  std::map<std::string, Problem> problems;
  for (const auto& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    const std::string name = path.filename();
    if (!name.ends_with(".json") && !name.ends_with(".json.gz")) continue;
    const client::Recording recording = client::ReadRecording(path);
    Problem& problem = problems[recording.kernel_name];
    const auto same = [](const Parameter& one, const Parameter& other) {
      return one.name == other.name && one.values == other.values;
    };
    if (!problem.empty() &&
        !std::ranges::equal(recording.parameters, problem.front().space()->parameters(), same)) {
      throw BadInput(name + " has other parameters or values than the kernel's other recordings");
    }
    const auto recorded = std::make_shared<const client::RecordedSpace>(recording);
    problem.emplace_back(recorded->space(),
                         [recorded](const Point& point) { return recorded->TimeMs(point); });
  }
  std::erase_if(problems, [](const auto& entry) { return entry.second.size() < 2; });
  if (problems.empty()) throw BadInput(folder.string() + " holds no kernel on several devices");
  return problems;
}

class Bench {
 public:
  explicit Bench(Flags flags) : flags_(std::move(flags)) {}

  int Run() {
    const auto devices =
        flags_.recordings ? ReadDevices(*flags_.recordings) : std::map<std::string, Problem>();
    fmt::print(kRow, "case", "score", "configs", "ms a proposal", "slowest", "target");
    JudgeShapes();
    if (!devices.empty()) JudgeDevices(devices);
    if (flags_.more) {
      Compare("12 stencils", Stencils(12), {});
      Compare("12 stencils, 50 trials", Stencils(12), {.budget = 50});
      Compare("256 stencils, 50 trials", Stencils(256), {.budget = 50});
      Compare("6 strangers", Strangers(6), {});
      Compare("6 strangers, 50 trials", Strangers(6), {.budget = 50});
      Compare("40 strangers, 50 trials", Strangers(40), {.budget = 50});
    }
    return passed_ ? kExitDone : kExitFailed;
  }

 private:
  static constexpr std::string_view kRow = "{:<40} {:>6} {:>7} {:>13} {:>7}  {}\n";

  void JudgeShapes() {
    const Problem shapes = Shapes();
    const auto judge = [&](const std::string& name, const Trials& trials, double score) {
      constexpr double kMostConfigs = 400;
      const Tally tally = OverSeeds(SearchJointly, shapes, trials);
      const bool met = tally.score >= score && tally.configs <= kMostConfigs;
      Print(
          name, tally,
          Verdict(fmt::format("{} in {} configs", score, trials.max_configs.value_or(kMostConfigs)),
                  met));
    };
    judge("shapes, max_configs 100", {.max_configs = 100}, 0.97);
    judge("shapes, max_configs 300", {.max_configs = 300}, 0.99);
    judge("shapes", {}, 0.995);
    judge("shapes, at_most 4", {.at_most = 4}, 0.95);
  }

  void JudgeDevices(const std::map<std::string, Problem>& devices) {
    double count = 0;
    double joint = 0;
    double separate = 0;
    for (const auto& [kernel, problem] : devices) {
      const auto [together, apart] =
          Compare(fmt::format("{} on {} devices", kernel, problem.size()), problem, {});
      const auto size = static_cast<double>(problem.size());
      count += size;
      joint += size * together;
      separate += size * apart;
    }
    // To three places: the fourth is a matter of seeds.
    const bool met = std::lround(1000 * joint / count) >= std::lround(1000 * separate / count);
    fmt::print(kRow, "all recordings", fmt::format("{:.3f}", joint / count), "", "", "",
               Verdict(fmt::format("{:.3f}, as separately", separate / count), met));
  }

  // The scores of one search and of separate ones.
  std::pair<double, double> Compare(const std::string& name, const Problem& problem,
                                    const Trials& trials) const {
    const Tally joint = OverSeeds(SearchJointly, problem, trials);
    Print(name, joint, "");
    const Tally separate = OverSeeds(SearchSeparately, problem, trials);
    Print("  separately", separate, "");
    return {joint.score, separate.score};
  }

  [[nodiscard]] Tally OverSeeds(Tally (*search)(const Problem&, const Trials&),
                                const Problem& problem, Trials trials) const {
    const auto seeds = static_cast<double>(flags_.seeds);
    trials.pending = flags_.pending;
    Tally mean;
    for (std::size_t run = 0; run < flags_.seeds; ++run) {
      trials.seed = flags_.first_seed + run;
      const Tally tally = search(problem, trials);
      mean.score += tally.score / seeds;
      mean.configs += tally.configs / seeds;
      mean.mean_ask_ms += tally.mean_ask_ms / seeds;
      mean.slowest_ask_ms = std::max(mean.slowest_ask_ms, tally.slowest_ask_ms);
    }
    return mean;
  }

  std::string Verdict(const std::string& target, bool met) {
    passed_ &= met;
    return target + (met ? ": pass" : ": FAIL");
  }

  static void Print(const std::string& name, const Tally& tally, const std::string& verdict) {
    fmt::print(kRow, name, fmt::format("{:.3f}", tally.score), std::lround(tally.configs),
               fmt::format("{:.1f}", tally.mean_ask_ms), std::lround(tally.slowest_ask_ms),
               verdict);
    std::fflush(stdout);
  }

  Flags flags_;
  bool passed_ = true;
};

int Main(int argc, char** argv) {
  Flags flags;
  Command program("joint_bench", "Scores one search of many workloads.");
  program.Positional("RECORDINGS", flags.recordings,
                     "A folder of Kernel Tuner caches; a kernel's devices stand for its workloads");
  program.Option("--seeds", "N", flags.seeds, "Runs of each case (default: 10)").Within(1);
  program.Option("--first-seed", "N", flags.first_seed, "The first run's seed (default: 0)");
  program.Option("--pending", "N", flags.pending, "Proposals pending at once (default: 1)")
      .Within(1);
  program.Switch("--more", flags.more, "Also compare with separate searches on other formulas");
  program.OnRun([&flags] { return Bench(flags).Run(); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
