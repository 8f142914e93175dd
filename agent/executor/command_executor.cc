#include "agent/executor/command_executor.h"

#include <algorithm>

#include "agent/command/device_environment.h"
#include "agent/command/program.h"
#include "agent/inputs/program_inputs.h"
#include "agent/turns/card_turn.h"
#include "agent/worker/protocol/messages.h"
#include "core/identity/record_digest.h"
#include "core/stats/comparison.h"
#include "core/stats/estimate.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

using std::chrono::nanoseconds;

constexpr int kFewestFinalRounds = 3;  // So that one lucky run cannot win.
constexpr int kRoundsToBeSure = 5;     // From here on, a clear winner ends the final.
constexpr int kMaxFinalRounds = 25;
constexpr int kTimeoutFactor = 50;
constexpr nanoseconds kShortestRunTimeout = std::chrono::seconds(10);
constexpr nanoseconds kBaselineRunTimeout = std::chrono::minutes(15);

nanoseconds RunTimeout(const v1::Measure& measure, nanoseconds baseline_wall_time) {
  if (measure.has_timeout()) return FromProto(measure.timeout());
  if (baseline_wall_time == nanoseconds::zero()) return kBaselineRunTimeout;
  return std::max(kTimeoutFactor * baseline_wall_time, kShortestRunTimeout);
}

// The config is part of it: the program may be the same, and sweep over a parameter itself.
std::string RunKey(const PreparedConfig& prepared, const std::string& occasion) {
  RecordDigest key;
  key.AddEach("of", std::array{occasion, ToJsonText(prepared.config), prepared.resolved.build.key,
                               prepared.resolved.result.file()});
  key.AddEach("run", prepared.resolved.run);
  key.AddEach("inputs", std::array{prepared.build->keys.all, prepared.run_inputs_key});
  for (const auto& [name, value] : prepared.resolved.environment) {
    key.AddEach("variable", std::array{name, value});
  }
  for (const ResolvedOutput& output : prepared.resolved.outputs) {
    key.AddEach("output", std::array<std::string, 3>{
                              output.file, std::string(output.type ? NameOf(*output.type) : ""),
                              output.expected ? output.expected->digest : ""});
  }
  return key.FinishHex();
}

v1::Measurement MeasurementIn(const ProgramRun& run, const PreparedConfig& prepared) {
  return run.MeasurementFor(prepared.resolved.result.benchmark(), prepared.workload,
                            prepared.config);
}

// One contender's runs in a final. Runs differ more from each other than the samples within one
// do, so each counts once.
class Rounds {
 public:
  void Add(v1::Measurement round) {
    last_ = std::move(round);
    times_ms_.push_back(last_.time_ms());
    for (const auto& [name, value] : last_.metrics()) metrics_[name].push_back(value);
  }

  [[nodiscard]] bool has_failed() const { return !times_ms_.empty() && !IsOk(last_); }
  [[nodiscard]] const std::vector<double>& times_ms() const { return times_ms_; }

  // The medians of the time and of each metric, or the failure.
  [[nodiscard]] v1::Measurement Summary() const {
    v1::Measurement summary = last_;
    if (has_failed()) return summary;
    SetSamples(times_ms_, summary);
    for (const auto& [name, values] : metrics_)
      (*summary.mutable_metrics())[name] = EstimateMedian(values).median;
    return summary;
  }

 private:
  v1::Measurement last_;
  std::vector<double> times_ms_;
  std::map<std::string, std::vector<double>> metrics_;
};

bool HasClearWinner(const std::vector<Rounds>& contenders) {
  return std::ranges::any_of(contenders, [&](const Rounds& one) {
    return !one.has_failed() && std::ranges::all_of(contenders, [&](const Rounds& other) {
      return &other == &one || other.has_failed() || Beats(one.times_ms(), other.times_ms());
    });
  });
}

// Workloads that need runs of their own share the final's time.
nanoseconds TimeForWorkload(const PreparedLease& work) {
  const std::string key = RunKey(work.workloads.front().contenders.front(), "");
  const bool run_together = std::ranges::all_of(work.workloads, [&](const WorkloadConfigs& needed) {
    return RunKey(needed.contenders.front(), "") == key;
  });
  return FromProto(work.lease.final().max_time()) / (run_together ? 1 : std::ssize(work.workloads));
}

// The runs of one trial or final, which have the card to themselves.
struct ProgramRuns {
  // Runs it, unless it has run on the same `occasion`.
  [[nodiscard]] std::shared_ptr<const ProgramRun> Once(const PreparedConfig& prepared) const {
    const auto run_now = [&]() -> JobCache::Made {
      before_run(prepared.config);
      Values names = prepared.workload;
      names.insert(prepared.config.begin(), prepared.config.end());
      const auto run = std::make_shared<ProgramRun>(ProgramRun::Options{
          .resolved = prepared.resolved,
          .folder = prepared.build->folder->path(),
          .environment = environment,
          .confinement = options.confinement,
          .given = names,
          .timeout = RunTimeout(work.session.plan().job().measure(), baseline_wall_time),
          .stop = work.stop,
          .verify = work.session.plan().job().verify(),
          .blobs = work.session.job->staged().blobs,
          .baseline = baseline.get(),
          .baseline_name = baseline_name});
      work.session.cache.Resize(prepared.build->place, prepared.build->Size());  // It wrote files.
      return {run, {.memory_bytes = run->bytes()}, run->ended_by_itself()};
    };
    const JobCache::Key key = work.session.KeyOnDevice(baseline ? "runs" : "baselines",
                                                       RunKey(prepared, occasion + baseline_key));
    return work.session.cache.Get<const ProgramRun>(key, run_now, work.stop);
  }

  // Later outputs are compared with those of `run`, if the job verifies against its baseline.
  void CompareWith(std::shared_ptr<const ProgramRun> run, const PreparedConfig& prepared) {
    if (!work.session.plan().compares_with_baseline()) return;
    baseline = std::move(run);
    baseline_key = RunKey(prepared, occasion);
  }

  const PreparedLease& work;
  const BeforeRun& before_run;
  const WorkerOptions& options;
  const std::map<std::string, std::string>& environment;
  const EmptyCard card{options.lock_dir, work.session.device, work.stop};
  std::string occasion{};
  nanoseconds baseline_wall_time{};  // 0 if it is not known.
  std::shared_ptr<const ProgramRun> baseline{};
  std::string baseline_key{};
  std::string baseline_name = "the baseline";
};

v1::Measurement MeasureAsBaseline(ProgramRuns& runs, const PreparedConfig& candidate) {
  const auto run = runs.Once(candidate);
  v1::Measurement measurement = MeasurementIn(*run, candidate);
  measurement.set_baseline_ms(measurement.time_ms());
  runs.CompareWith(run, candidate);
  if (!IsOk(measurement) || !runs.baseline) return measurement;

  runs.baseline_name = "its first run";
  v1::Measurement again = MeasurementIn(*runs.Once(candidate), candidate);
  if (again.status() == v1::TRIAL_STATUS_WRONG_RESULT) {
    return Failed(again.status(),
                  "it disagrees with itself, so it has a race, reads uninitialised memory, or "
                  "writes something like a time into an output: " +
                      again.message());
  }
  return IsOk(again) ? measurement : again;
}

}  // namespace

CommandExecutor::CommandExecutor(const Device& device, const std::vector<Device>& all_devices,
                                 Builder& builder)
    : builder_(builder),

      environment_(DeviceEnvironment(device, all_devices, builder.options().confinement)) {}

void CommandExecutor::BuildAll(PreparedLease& work) {
  builder_.BuildPrograms(work, environment_);
  for (PreparedConfig* built : work.to_build) {
    const auto [inputs, is_new] = work.run_inputs.try_emplace(built->resolved.run);
    if (is_new) {
      const ProgramCommands run{{built->resolved.run}, built->resolved.environment};
      inputs->second = builder_.digests().Describe(
          FindProgramInputs(run, builder_.options().confinement.environment),
          InputDigests::Time::clock::now());
    }
    built->run_inputs_key = Sha256Hex(inputs->second.SerializeAsString());
  }
}

v1::Measurement CommandExecutor::Measure(const PreparedLease& work, int index,
                                         const BeforeRun& before_run) {
  const WorkloadConfigs& needed = work.workloads[index];
  ProgramRuns runs{work, before_run, builder_.options(), environment_};
  const PreparedConfig& candidate = needed.contenders.front();
  if (!needed.baseline) return MeasureAsBaseline(runs, candidate);
  const auto run = runs.Once(*needed.baseline);
  const v1::Measurement baseline = MeasurementIn(*run, *needed.baseline);
  if (!IsOk(baseline))
    return BaselineFailure(needed.baseline->config, baseline, WouldFailAgain(baseline));
  runs.baseline_wall_time = run->wall_time();
  runs.CompareWith(run, *needed.baseline);
  v1::Measurement measurement = MeasurementIn(*runs.Once(candidate), candidate);
  measurement.set_baseline_ms(baseline.time_ms());
  return measurement;
}

std::vector<v1::Measurement> CommandExecutor::HoldFinal(const PreparedLease& work, int index,
                                                        const BeforeRun& before_run) {
  const std::vector<const PreparedConfig*> runners = work.workloads[index].Runnable();
  // The rounds of a final's first workload serve the later ones, unless their runs differ.
  if (index == 0) ++finals_;
  const Plan& plan = work.session.plan();
  const nanoseconds max_time = TimeForWorkload(work);
  const int fewest = plan.job().search().has_max_time() ? 1 : kFewestFinalRounds;
  const bool fastest_wins = work.workloads.size() == 1 &&
                            plan.FastestWins(runners.front()->workload, work.session.device.limits);
  ProgramRuns runs{work, before_run, builder_.options(), environment_};
  std::vector<Rounds> contenders(runners.size());
  nanoseconds spent{};
  for (int round = 0; round < fewest || (round < kMaxFinalRounds && spent < max_time); ++round) {
    if (round >= kRoundsToBeSure && fastest_wins && HasClearWinner(contenders)) break;
    runs.occasion = "final " + std::to_string(finals_) + " round " + std::to_string(round);
    for (std::size_t turn = 0; turn < runners.size(); ++turn) {
      const std::size_t i = (turn + round) % runners.size();
      if (contenders[i].has_failed()) continue;
      const auto run = runs.Once(*runners[i]);
      v1::Measurement measurement = MeasurementIn(*run, *runners[i]);
      if (IsOk(measurement)) measurement.set_unverified(run->blind_spot());
      contenders[i].Add(measurement);
      spent += run->wall_time();
      if (i != 0) continue;
      runs.baseline_wall_time = run->wall_time();
      if (round != 0) continue;
      runs.CompareWith(run, *runners[i]);
      if (IsOk(measurement) || !runs.baseline) continue;
      std::vector failures(runners.size(), BaselineFailure(runners[i]->config, measurement,
                                                           WouldFailAgain(measurement)));
      failures.front() = measurement;
      return failures;
    }
  }
  std::vector<v1::Measurement> summaries;
  for (const Rounds& rounds : contenders) {
    summaries.push_back(rounds.Summary());
    summaries.back().set_baseline_ms(summaries.front().time_ms());
  }
  return summaries;
}

}  // namespace tunefleet::agent
