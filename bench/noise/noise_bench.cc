// How often the truly best of 20 noisy configs wins. It drives real workers, with the product's
// racing, choice of leaders and final; docs/benchmarks.md has the method and figures.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <numeric>
#include <span>
#include <vector>

#include "agent/runner/compile_worker.h"
#include "agent/runner/device_listing.h"
#include "agent/runner/timing_worker.h"
#include "client/formats/job_file.h"
#include "core/base/random.h"
#include "core/stats/leaders.h"
#include "platform/flags/program.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int kConfigs = 20;
constexpr double kLead = 0.02;

// The kernel sleeps for the time that it draws, so a sample costs what it would, and returns that
// time, so the noise is the planted one alone. Its generator lives on from call to call.
constexpr std::string_view kNoisyJob = R"(
kernel:
  entry: noisy
  language: c
  source: |
    #include <math.h>
    #include <stdlib.h>
    #include <unistd.h>

    float noisy(int* out, double true_ms, int seed) {
      static int seeded;
      if (!seeded++) srand48(seed);
      const double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
      double ms = true_ms * fmax(1 + 0.1 * normal, 0.1);
      if (drand48() < 0.05) ms *= 2 + 8 * drand48();
      usleep(ms * 1000);
      *out = 1;
      return ms;
    }
parameters:
  true_ms: {values: [1.0], as: none}
  seed: {values: [0], as: none}
arguments:
  - {name: out, type: int32, size: 1, access: write}
  - {name: true_ms_, type: float64, value: true_ms}
  - {name: seed_, type: int32, value: seed}
measure: {timer: returned}
)";

struct Flags {
  int runs = 100;
  int first_seed = 0;
  int at_once = 10;
  double time_ms = 1;
  double step = 0.01;
};

struct Tally {
  int ours = 0;
  int without_final = 0;
  int mean_of_seven = 0;
  double seconds = 0;
};

class NoisySpace {
 public:
  explicit NoisySpace(const Flags& flags)
      : flags_(flags),
        options_{.scratch = scratch_.path()},
        job_{.digest = "noisy",
             .plan = std::make_shared<const Plan>(client::ParseJobFile(kNoisyJob, "job.yaml").job),
             .folder = scratch_.path()} {
    const Discovery found = agent::ListDevices(options_, {.language = "c"});
    if (found.devices.empty()) throw Error(Error::Code::kFailedPrecondition, "no C compiler");
    device_ = found.devices.front();
    Checked(agent::CompileWorker(options_).Compile(
        job_, {device_, ConfigsFor(0).front().config, {Values()}, false, artifact_}));
  }

  void Run(int seed, Tally& tally) const {
    const std::vector<agent::CompiledConfig> configs = ConfigsFor(seed);
    const auto is_best = [&](std::size_t index) {
      return configs[index].config.at("true_ms") == Value(flags_.time_ms) ? 1 : 0;
    };
    agent::TimingWorker worker(options_, device_);
    const auto start = Clock::now();
    agent::BaselineRecord record;
    const std::vector<Estimate> trials = Search(worker, record, configs);
    const std::vector<std::size_t> leaders = PickLeaders(trials);
    tally.without_final += is_best(leaders.front());
    tally.ours +=
        is_best(FinalsWinner(worker, record, configs, trials, leaders, Clock::now() - start));
    tally.seconds += std::chrono::duration<double>(Clock::now() - start).count();
    tally.mean_of_seven += is_best(BestByMeanOfSeven(worker, configs));
  }

 private:
  static v1::Measurement Checked(v1::Measurement measurement) {
    if (measurement.status() == v1::TRIAL_STATUS_OK) return measurement;
    throw Error(Error::Code::kInternal, measurement.message());
  }

  // In the order of the search. The first is the baseline.
  [[nodiscard]] std::vector<agent::CompiledConfig> ConfigsFor(int seed) const {
    std::vector<agent::CompiledConfig> configs;
    for (int rank = 0; rank < kConfigs; ++rank) {
      const double factor = rank == 0 ? 1 : 1 + kLead + flags_.step * (rank - 1);
      configs.push_back(
          {{{"true_ms", flags_.time_ms * factor}, {"seed", seed * kConfigs + rank}}, artifact_});
    }
    Random random(seed);
    for (std::size_t i = configs.size() - 1; i > 0; --i) {
      std::swap(configs[i], configs[random.Below(i + 1)]);
    }
    return configs;
  }

  std::vector<Estimate> Search(agent::TimingWorker& worker, agent::BaselineRecord& record,
                               std::span<const agent::CompiledConfig> configs) const {
    std::vector<Estimate> trials;
    agent::TrialTask task{.workload = {}, .candidate = {}, .baseline = configs.front()};
    for (const agent::CompiledConfig& config : configs) {
      task.candidate = config;
      const v1::Measurement trial = Checked(worker.Measure(job_, task, record));
      trials.push_back({trial.time_ms(), trial.time_low_ms(), trial.time_high_ms()});
      task.leader_ms = std::min(task.leader_ms.value_or(trial.time_ms()), trial.time_ms());
    }
    return trials;
  }

  std::size_t FinalsWinner(agent::TimingWorker& worker, agent::BaselineRecord& record,
                           std::span<const agent::CompiledConfig> configs,
                           std::span<const Estimate> trials, std::vector<std::size_t> contenders,
                           std::chrono::nanoseconds search_time) const {
    std::erase(contenders, 0);
    contenders.insert(contenders.begin(), 0);
    agent::FinalTask task{.workload = {}, .contenders = {}};
    Milliseconds round{};
    for (const std::size_t index : contenders) {
      task.contenders.push_back(configs[index]);
      round += Milliseconds(trials[index].median);
    }
    task.max_time =
        DefaultFinalTime(search_time, std::chrono::duration_cast<std::chrono::nanoseconds>(round));
    std::vector<double> medians;
    for (const v1::Measurement& result : worker.HoldFinal(job_, task, record)) {
      medians.push_back(Checked(result).time_ms());
    }
    return contenders[std::ranges::min_element(medians) - medians.begin()];
  }

  std::size_t BestByMeanOfSeven(agent::TimingWorker& worker,
                                std::span<const agent::CompiledConfig> configs) const {
    v1::Job job = job_.plan->job();
    job.mutable_measure()->set_samples(7);
    const agent::StagedJob counted{.digest = "counted", .plan = std::make_shared<Plan>(job)};
    agent::BaselineRecord record;
    std::vector<double> sums;
    for (const agent::CompiledConfig& config : configs) {
      const v1::Measurement trial = Checked(worker.Measure(
          counted, {.workload = {}, .candidate = config, .baseline = configs.front()}, record));
      sums.push_back(std::reduce(trial.samples_ms().begin(), trial.samples_ms().end()) /
                     trial.sample_count());
    }
    return std::ranges::min_element(sums) - sums.begin();
  }

  const Flags& flags_;
  TempDir scratch_{"tunefleet-noise"};
  std::filesystem::path artifact_ = scratch_.path() / "kernel";
  agent::WorkerOptions options_;
  agent::StagedJob job_;
  Device device_;
};

int Run(const Flags& flags) {
  const NoisySpace space(flags);
  std::atomic<int> next = 0;
  std::vector<std::future<Tally>> parts(flags.at_once);
  for (std::future<Tally>& part : parts) {
    part = std::async(std::launch::async, [&] {
      Tally tally;
      for (int run = next++; run < flags.runs; run = next++) {
        space.Run(flags.first_seed + run, tally);
      }
      return tally;
    });
  }
  Tally total;
  for (std::future<Tally>& part : parts) {
    const Tally tally = part.get();
    total.ours += tally.ours;
    total.without_final += tally.without_final;
    total.mean_of_seven += tally.mean_of_seven;
    total.seconds += tally.seconds;
  }
  fmt::print("The best config won, of {} runs:\n", flags.runs);
  fmt::print("{:6}  Tunefleet ({:.1f} s a run)\n", total.ours, total.seconds / flags.runs);
  fmt::print("{:6}  its search alone, without the final\n", total.without_final);
  fmt::print("{:6}  the mean of 7 samples\n", total.mean_of_seven);
  return total.ours * 100 >= flags.runs * 95 ? kExitDone : kExitFailed;
}

int Main(int argc, char** argv) {
  Flags flags;
  Command program("noise_bench", "Counts how often the best of 20 noisy configs wins.");
  program.SetNotes("The exit status is 1 if that is less than 95 times in 100.");
  program.Option("--runs", "N", flags.runs, "Seeded runs (default: 100)").Within(1, 1e6);
  program.Option("--first-seed", "N", flags.first_seed, "Of the first run (default: 0)")
      .Within(0, 1e6);
  program.Option("--at-once", "N", flags.at_once, "Runs side by side (default: 10)").Within(1, 200);
  program.Option("--time-ms", "MS", flags.time_ms, "The best config's time (default: 1)")
      .Within(0.01, 1000);
  program.Option("--step", "SHARE", flags.step, "Between the other configs (default: 0.01)")
      .Within(0, 1);
  program.OnRun([&flags] { return Run(flags); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
