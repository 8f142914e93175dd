#include "agent/worker/timing.h"

#include <malloc.h>

#include <functional>
#include <utility>
#include <vector>

#include "agent/compilers/compiler.h"
#include "agent/verify/failure.h"
#include "agent/worker/protocol/messages.h"
#include "core/stats/race.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

// A GPU that has had no work for longer may have lowered its clocks.
constexpr std::chrono::milliseconds kIdleAfter{100};

// Who asks for a precision is ready to wait longer for it than the default cap.
constexpr double kAskedPrecisionMaxTimeMs = 1000;

// Up to this size, inputs are checked after a config's first run as well as after its last.
constexpr std::uint64_t kQuicklyCheckedBytes = std::uint64_t{16} << 20;

// Up to this cost of a compared run, all the early ones take less time than a compilation.
constexpr double kQuickComparedRunMs = 3;

// Up to this share of a run's time, a comparison hardly disturbs the next sample.
constexpr double kHarmlessComparison = 0.3;

// What a config has to survive beyond its samples, after a worker has died in its trial.
constexpr int kFewestProbationRuns = 2;
constexpr int kMostProbationRuns = 2000;
constexpr double kProbationMs = 1000;

constexpr double kBatchTimeMs = 0.05;  // A step of the timer is 1% of this.
constexpr int kLargestBatch = 32;
constexpr double kBatchCostMs = 20;  // Restoring large buffers can cost far more than a run.

// Takes one sample of `config` by calling `run`, which runs it once, and pauses after a dip of the
// clock.
//
// A GPU's timer moves in steps of about 0.5 µs, so a short kernel's sample is the mean of a batch
// of runs. Each has its own restoring, flush, events and comparison: launches queued back to back
// would find warm caches and changed buffers, and seem faster than a slightly longer kernel's.
RunTimes TakeSample(LoadedConfig& config, const std::function<RunTimes()>& run) {
  const int most_runs = config.device().kind == DeviceKind::kGpu ? kLargestBatch : 1;
  RunTimes sample;
  int runs = 0;
  while (runs < most_runs && sample.time_ms < kBatchTimeMs && sample.cost_ms < kBatchCostMs) {
    const RunTimes next = run();
    sample.cost_ms += next.cost_ms;
    if (next.throttled) {
      sample.paused_ms = config.throttle().Pause().count();
      if (runs > 0) break;
      return {next.time_ms, next.cost_ms, /*throttled=*/true, sample.paused_ms};
    }
    sample.time_ms += next.time_ms;
    ++runs;
  }
  sample.time_ms /= runs;
  return sample;
}

// While it lasts, memory from malloc holds nothing that an earlier config has computed.
struct ScrambledHeap {
  ScrambledHeap() { mallopt(M_PERTURB, 1); }
  ScrambledHeap(const ScrambledHeap&) = delete;
  ScrambledHeap& operator=(const ScrambledHeap&) = delete;
  ~ScrambledHeap() { mallopt(M_PERTURB, 0); }
};

StoppingRule RuleOf(const v1::Measure& measure) {
  StoppingRule rule;
  if (measure.stop() == v1::STOPPING_RULE_ENTROPY) rule.kind = StoppingRule::Kind::kEntropy;
  if (measure.stop() == v1::STOPPING_RULE_COUNT ||
      (measure.stop() == v1::STOPPING_RULE_UNSPECIFIED && measure.has_samples())) {
    rule.kind = StoppingRule::Kind::kCount;
  }
  if (measure.has_precision() && rule.kind == StoppingRule::Kind::kPrecision) {
    rule.precision = measure.precision();
    rule.max_time_ms = kAskedPrecisionMaxTimeMs;
  }
  if (measure.has_samples()) rule.count = static_cast<std::size_t>(measure.samples());
  if (measure.has_max_time())
    rule.max_time_ms = Milliseconds(FromProto(measure.max_time())).count();
  return rule;
}

Rivals RivalsOf(const worker::Trial& trial, const v1::Measure& measure) {
  Rivals rivals;
  if (trial.suspect() || (measure.has_racing() && !measure.racing())) return rivals;
  if (trial.has_leader_ms()) rivals.leader_ms = trial.leader_ms();
  if (trial.has_baseline_ms()) rivals.baseline_ms = trial.baseline_ms();
  return rivals;
}

// Samples until `race` is done, after the compared runs in `first`, and verifies once more.
void Sample(LoadedConfig& config, const std::vector<RunTimes>& first, Race& race) {
  const auto add = [&](const RunTimes& run) {
    run.throttled ? race.AddDropped(run.cost_ms) : race.Add(run.time_ms, run.cost_ms);
  };
  for (const RunTimes& run : first) add(LoadedConfig::Accept(run));

  const double compare_ms = config.compare_ms();
  const bool compare_each = WorthComparing(compare_ms, first.back().time_ms);
  const bool quick = !compare_each && compare_ms + first.back().cost_ms <= kQuickComparedRunMs;
  // These are no samples: what a comparison does to the caches could lose a config its race.
  while (quick && config.runs() < kEarlyRuns) (void)config.RunCompared();
  const bool spot_checks = quick || compare_ms <= kHarmlessComparison * first.back().time_ms;
  bool compared = true;
  const auto run_once = [&] {
    compared = compare_each || (spot_checks && IsSpotCheck(config.runs() + 1));
    return compared ? config.RunCompared() : config.Run();
  };
  while (!race.Done()) add(TakeSample(config, run_once));
  if (!compared) config.Compare();
  // Only fresh poison shows a kernel that has stopped writing. A loser is not worth another run.
  if ((!compared && !race.Lost()) || config.NeedsAnotherCheck()) (void)config.RunCompared();
}

void ServeProbation(LoadedConfig& config) {
  double spent_ms = 0;
  for (int run = 0;
       run < kFewestProbationRuns || (run < kMostProbationRuns && spent_ms < kProbationMs); ++run) {
    spent_ms += config.Run().cost_ms;
  }
}

worker::Run TakeTurn(LoadedConfig& config, worker::Turn::Kind kind) {
  worker::Run message;
  if (kind == worker::Turn::KIND_METRICS) {
    const Metrics metrics = config.TakeMetrics();
    message.mutable_metrics()->insert(metrics.begin(), metrics.end());
    message.set_unverified(config.WhyUnverified());
    return message;
  }
  const auto run_once = [&] {
    return kind == worker::Turn::KIND_UNCHECKED ? config.Run() : config.RunCompared();
  };
  // In a batch, a second run could undo the damage that a checked turn looks for.
  const RunTimes run =
      kind == worker::Turn::KIND_CHECKED ? run_once() : TakeSample(config, run_once);
  message.set_time_ms(run.time_ms);
  message.set_cost_ms(run.cost_ms);
  message.set_compare_ms(config.compare_ms());
  message.set_throttled(run.throttled);
  message.set_paused_ms(run.paused_ms);
  return message;
}

// Calls `run`, then `check`, also after a failure that leaves the worker in use: damage is the
// likelier cause of such a failure, and the next config needs whole buffers.
void RunThenCheck(const std::function<void()>& run, const std::function<void()>& check) {
  try {
    run();
  } catch (const Failure& failure) {
    if (failure.trait() != Failure::Trait::kDamaging) check();
    throw;
  } catch (const DeviceError& error) {
    if (error.kind() == DeviceError::Kind::kRefused) check();
    throw;
  }
  check();
}

}  // namespace

DeviceResources& Timing::ResourcesFor(const worker::ConfigSpec& spec) {
  if (!resources_)
    resources_.emplace(device_, ContextOptions{spec.synchronize(), CompileOwnKernel},
                       spec.kept_bytes(), users_code_);
  return *resources_;
}

void Timing::RunTrial(const std::shared_ptr<const OpenJob>& job, const worker::Trial& trial,
                      worker::Reply& reply) {
  DismissFinalists();
  LoadedConfig config(ResourcesFor(trial.spec()), job, trial.spec());
  if (trial.untimed()) {
    const ScrambledHeap scrambled;
    RunThenCheck([&] { trial.record() ? (void)config.Record() : config.Verify(); },
                 [&] { resources_->CheckBuffers(*job); });
    const Metrics metrics = config.UnwrittenMetrics();
    reply.mutable_measurement()->set_status(v1::TRIAL_STATUS_OK);
    reply.mutable_measurement()->set_unverified(config.WhyUnverified());
    reply.mutable_measurement()->mutable_metrics()->insert(metrics.begin(), metrics.end());
    return;
  }

  const v1::Measure& measure = job->plan.job().measure();
  const bool idle = std::chrono::steady_clock::now() - last_busy_ > kIdleAfter;
  Race race(RuleOf(measure), RivalsOf(trial, measure), idle ? RampMs(device_) : 0);
  Metrics metrics;
  const auto run = [&] {
    const std::vector<RunTimes> first =
        trial.record() ? config.Record() : std::vector{config.RunCompared()};
    reply.set_recorded(trial.record());
    // A second run could undo the damage, or die of it and so hide the cause.
    if (!trial.record() && config.buffer_bytes() <= kQuicklyCheckedBytes)
      resources_->CheckBuffers(*job);
    Sample(config, first, race);
    if (trial.suspect()) ServeProbation(config);
    metrics = config.TakeMetrics();
  };
  RunThenCheck(run, [&] { resources_->CheckBuffers(*job); });
  last_busy_ = std::chrono::steady_clock::now();
  *reply.mutable_measurement() = Measured(race.series());
  reply.mutable_measurement()->mutable_metrics()->insert(metrics.begin(), metrics.end());
  reply.set_launch_ms(config.launch_ms());
}

void Timing::DismissFinalists() {
  finalists_.clear();
  suspects_.clear();
}

void Timing::CheckAfterSuspects(const OpenJob& job, worker::Reply& reply) {
  const std::set<std::int32_t> suspects = std::exchange(suspects_, {});
  if (suspects.empty()) return;
  try {
    resources_->CheckBuffers(job);
  } catch (const Failure& failure) {
    reply.mutable_suspects()->Assign(suspects.begin(), suspects.end());
    throw WrongResult(failure.what(), Failure::Trait::kDamaging);
  }
}

void Timing::RunTurns(const std::shared_ptr<const OpenJob>& job, const worker::Turns& turns,
                      worker::Reply& reply) {
  if (turns.reset()) DismissFinalists();
  for (const worker::Turn& turn : turns.turns()) {
    const bool checked =
        turn.kind() == worker::Turn::KIND_CHECKED || turn.kind() == worker::Turn::KIND_METRICS;
    if (checked) CheckAfterSuspects(*job, reply);
    users_code_.progress().contender = turn.contender();
    if (!finalists_.contains(turn.contender())) {
      const worker::ConfigSpec& spec = turns.contenders().at(turn.contender());
      finalists_.try_emplace(turn.contender(), ResourcesFor(spec), job, spec);
    }
    if (!checked) suspects_.insert(turn.contender());
    std::optional<worker::Run> run;
    RunThenCheck([&] { run = TakeTurn(finalists_.at(turn.contender()), turn.kind()); },
                 [&] {
                   if (checked) resources_->CheckBuffers(*job);
                   if (!run) CheckAfterSuspects(*job, reply);
                 });
    *reply.add_runs() = std::move(*run);
  }
}

}  // namespace tunefleet::agent
