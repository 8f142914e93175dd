#include "agent/worker/timing.h"

#include "agent/worker/failure.h"
#include "agent/worker/protocol/messages.h"
#include "core/stats/race.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

// Samples are checked too, for as long as that adds no more than this to a trial.
constexpr double kFreeCheckMs = 0.2;
constexpr double kCheckShare = 0.1;

// A GPU that has had no work for longer may have lowered its clocks.
constexpr std::chrono::milliseconds kIdleAfter{100};

StoppingRule RuleOf(const v1::Measure& measure) {
  StoppingRule rule;
  if (measure.stop() == v1::STOPPING_RULE_ENTROPY) rule.kind = StoppingRule::Kind::kEntropy;
  if (measure.stop() == v1::STOPPING_RULE_COUNT ||
      (measure.stop() == v1::STOPPING_RULE_UNSPECIFIED && measure.has_samples())) {
    rule.kind = StoppingRule::Kind::kCount;
  }
  if (measure.has_precision()) rule.precision = measure.precision();
  if (measure.has_samples()) rule.count = static_cast<std::size_t>(measure.samples());
  if (measure.has_max_time()) rule.max_time_ms = Milliseconds(FromProto(measure.max_time())).count();
  return rule;
}

Rivals RivalsOf(const worker::Trial& trial) {
  Rivals rivals;
  if (trial.has_leader_ms()) rivals.leader_ms = trial.leader_ms();
  if (trial.has_baseline_ms()) rivals.baseline_ms = trial.baseline_ms();
  return rivals;
}

// Samples until `race` is done, after the checked runs in `first`, and verifies once more.
void Sample(Entrant& entrant, const std::vector<RunTimes>& first, Race& race) {
  double check_ms = 0;
  const auto add = [&](const RunTimes& run) {
    check_ms += run.check_ms;
    run.throttled ? race.AddDropped(run.cost_ms) : race.Add(run.time_ms, run.cost_ms);
  };
  for (const RunTimes& run : first) add(Entrant::Accept(run));

  bool checked = true;
  while (!race.Done()) {
    checked = check_ms <= kFreeCheckMs + kCheckShare * race.series().cost_ms();
    add(checked ? entrant.RunChecked() : entrant.Run());
  }
  if (!checked) entrant.Verify();
  // Only fresh poison shows a kernel that has stopped writing. A loser is not worth another run.
  if ((!checked && !race.Lost()) || entrant.NeedsAnotherCheck()) (void)entrant.RunChecked();
}

worker::Run TakeTurn(Entrant& entrant, worker::Turn::Kind kind) {
  worker::Run message;
  if (kind == worker::Turn::KIND_METRICS) {
    const Metrics metrics = entrant.TakeMetrics();
    message.mutable_metrics()->insert(metrics.begin(), metrics.end());
    return message;
  }
  const RunTimes run = kind == worker::Turn::KIND_CHECKED ? entrant.RunChecked() : entrant.Run();
  message.set_time_ms(run.time_ms);
  message.set_cost_ms(run.cost_ms);
  message.set_check_ms(run.check_ms);
  message.set_throttled(run.throttled);
  return message;
}

}  // namespace

Rig& Timing::RigFor(const worker::Entrant& entrant) {
  if (!rig_) rig_.emplace(device_, ContextOptions{entrant.synchronize()}, users_code_);
  return *rig_;
}

void Timing::RunTrial(const std::shared_ptr<const OpenJob>& job, const worker::Trial& trial,
                      worker::Reply& reply) {
  finalists_.clear();
  Entrant entrant(RigFor(trial.entrant()), job, trial.entrant());
  const bool idle = std::chrono::steady_clock::now() - last_busy_ > kIdleAfter;
  const std::vector<RunTimes> first =
      trial.record() ? entrant.Record() : std::vector{entrant.RunChecked()};
  reply.set_recorded(trial.record());
  if (trial.entrant().reference()) {
    reply.mutable_measurement()->set_status(v1::TRIAL_STATUS_OK);
    return;
  }

  Race race(RuleOf(job->plan.job().measure()), RivalsOf(trial), idle ? RampMs(device_) : 0);
  Sample(entrant, first, race);
  const Metrics metrics = entrant.TakeMetrics();
  last_busy_ = std::chrono::steady_clock::now();
  *reply.mutable_measurement() = Measured(race.series());
  reply.mutable_measurement()->mutable_metrics()->insert(metrics.begin(), metrics.end());
  reply.set_launch_ms(entrant.launch_ms());
}

bool Timing::BuffersSurvivedUncheckedTurns(const OpenJob& job) {
  if (!std::exchange(unchecked_turns_, false) || !rig_) return true;
  try {
    rig_->CheckBuffers(job.plan.verification() != v1::VERIFICATION_NONE);
    return true;
  } catch (const Failure&) {
    return false;
  }
}

void Timing::RunTurns(const std::shared_ptr<const OpenJob>& job, const worker::Turns& turns,
                      worker::Reply& reply) {
  if (turns.reset()) finalists_.clear();
  for (const worker::Turn& turn : turns.turns()) {
    const bool unchecked = turn.kind() == worker::Turn::KIND_UNCHECKED;
    if (!unchecked && !BuffersSurvivedUncheckedTurns(*job)) {
      reply.set_unattributed_damage(true);
      reply.set_retire(true);
      break;
    }
    unchecked_turns_ = unchecked;
    users_code_.progress().entrant = turn.entrant();
    if (!finalists_.contains(turn.entrant())) {
      const worker::Entrant& entrant = turns.entrants().at(turn.entrant());
      finalists_.try_emplace(turn.entrant(), RigFor(entrant), job, entrant);
    }
    worker::Run run = TakeTurn(finalists_.at(turn.entrant()), turn.kind());
    *reply.add_runs() = std::move(run);
  }
}

}  // namespace tunefleet::agent
