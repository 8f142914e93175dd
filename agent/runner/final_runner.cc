#include "agent/runner/final_runner.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "agent/worker/protocol/messages.h"
#include "core/stats/final.h"
#include "platform/system/confinement.h"

namespace tunefleet::agent {
namespace {

using FinalMs = std::chrono::duration<double, std::milli>;

// Of a contender whose samples were not compared: how often it is at the end, and for how long.
constexpr std::size_t kMostClosingRuns = 32;
constexpr double kClosingMs = 60;

// When a final starts over to find a culprit, each contender runs this many times as often as it
// has.
constexpr std::uint64_t kRetrialFactor = 3;

// Of contenders that are loaded one at a time: how often each is if time runs out, and the most
// turns that it takes at a stretch.
constexpr double kVisits = 2;
constexpr std::size_t kLongestStretch = 128;

// What has been done about a lack of room on the device.
enum class Crowding : std::uint8_t { kNone, kOthersCleared, kOneAtATime };

// A worker, and the contenders that it has loaded.
struct FinalWorker {
  void Release() {
    slot->Release();
    loaded.clear();
  }

  Environment environment;
  WorkerSlot* slot = nullptr;
  std::set<std::size_t> loaded{};
};

struct Contender {
  Conditions conditions;
  FinalWorker* process = nullptr;
  std::optional<v1::Measurement> failure{};
  std::uint64_t runs = 0;       // Since it was loaded.
  std::uint64_t runs_owed = 0;  // After the final has started over.
  bool needs_closing_runs = false;
  double least_cost_ms = std::numeric_limits<double>::infinity();
  bool closed = false;  // It has had its last turn.
  std::map<std::string, double> metrics{};
  std::string unverified{};
};

Final::Options OptionsOf(const RunContext& context, const FinalTask& task) {
  const v1::Measure& measure = context.plan.job().measure();
  return {.max_time_ms = FinalMs(task.max_time).count(),
          .drop_losers = (!measure.has_racing() || measure.racing()) &&
                         context.plan.FastestWins(context.workload, context.device.limits),
          .ramp_ms = RampMs(context.device)};
}

class FinalRunner {
 public:
  FinalRunner(const RunContext& context, const FinalTask& task)
      : context_(context), task_(task), final_(task.contenders.size(), OptionsOf(context, task)) {
    WorkerSlot& first = context.resident.slot();
    for (const CompiledConfig& compiled : task.contenders) {
      const Conditions conditions = context.ConditionsOf(compiled, context.device);
      auto process =
          std::ranges::find(processes_, conditions.environment, &FinalWorker::environment);
      if (process == processes_.end()) {
        WorkerSlot& own = processes_.empty() ? first : more_slots_.emplace_back(first.options());
        own.Use(conditions.environment);
        process = processes_.insert(process, {conditions.environment, &own});
      }
      contenders_.push_back({conditions, &*process});
    }
  }

  std::vector<v1::Measurement> Hold() {
    context_.resident.Enter(context_.device, context_.stop);
    if (context_.record.baseline_changes_process) KeepApart();
    do {
      for (auto order = final_.Next(elapsed_ms_); !order.empty();
           order = final_.Next(elapsed_ms_)) {
        crowding_ == Crowding::kOneAtATime ? VisitEach(order) : RunBatch(order);
      }
    } while (!Close());
    if (changed_process_) processes_.front().slot->Release();

    std::vector<v1::Measurement> results;
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      const Contender& contender = contenders_[index];
      v1::Measurement& result =
          results.emplace_back(contender.failure.value_or(Measured(final_.series(index))));
      result.mutable_metrics()->insert(contender.metrics.begin(), contender.metrics.end());
      result.set_unverified(contender.unverified);
      result.set_baseline_ms(results.front().time_ms());
    }
    return results;
  }

 private:
  // Contenders with the same conditions and worker run together, since a change takes time.
  void RunBatch(std::vector<std::size_t> order) {
    const int attempt = attempt_;
    for (auto first = order.begin(); first != order.end() && attempt == attempt_;) {
      const Contender& head = contenders_[*first];
      const auto last = std::stable_partition(first, order.end(), [&](std::size_t index) {
        return contenders_[index].conditions == head.conditions &&
               contenders_[index].process == head.process;
      });
      std::vector<worker::Turn> turns;
      const worker::Turn::Kind kind = SampleKind();
      for (; first != last; ++first) {
        if (!contenders_[*first].failure) turns.push_back(TurnOf(*first, kind));
      }
      if (!turns.empty()) Take(turns, /*sampling=*/true);
    }
  }

  // Loading takes long, so each contender in `order` gets its share of the time in one visit.
  void VisitEach(const std::vector<std::size_t>& order) {
    const int attempt = attempt_;
    const double share_ms =
        FinalMs(task_.max_time).count() / kVisits / static_cast<double>(contenders_.size());
    std::set<std::size_t> visited;
    for (const std::size_t index : order) {
      if (!visited.insert(index).second) continue;
      const auto take = [&](std::size_t count, worker::Turn::Kind kind) {
        std::vector<worker::Turn> turns(count, TurnOf(index, kind));
        if (attempt == attempt_ && !contenders_[index].failure) Take(turns, /*sampling=*/true);
      };
      take(1, worker::Turn::KIND_CHECKED);
      const double end_ms = elapsed_ms_ + share_ms;
      for (std::size_t count = 1; count <= kLongestStretch && elapsed_ms_ < end_ms; count *= 2) {
        take(count, SampleKind());
      }
      take(1, worker::Turn::KIND_CHECKED);  // What it has damaged would go with it.
    }
  }

  // The same for all, since a comparison leaves its traces in the caches.
  [[nodiscard]] worker::Turn::Kind SampleKind() const {
    if (check_all_ || !quickest_ms_) return worker::Turn::KIND_CHECKED;
    return WorthComparing(compare_ms_, *quickest_ms_) ? worker::Turn::KIND_COMPARED
                                                      : worker::Turn::KIND_UNCHECKED;
  }

  static worker::Turn TurnOf(std::size_t index, worker::Turn::Kind kind) {
    worker::Turn turn;
    turn.set_contender(static_cast<std::int32_t>(index));
    turn.set_kind(kind);
    return turn;
  }

  // Verifies each contender once more, and takes its metrics. False if there is more to sample.
  bool Close() {
    const int attempt = attempt_;
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      Contender& contender = contenders_[index];
      while (!contender.failure && !contender.closed) {
        std::vector<worker::Turn> turns;
        const bool loaded = contender.process->loaded.contains(index);
        const std::uint64_t runs = loaded ? contender.runs : 0;
        if (runs < contender.runs_owed)
          turns.assign(contender.runs_owed - runs, TurnOf(index, SampleKind()));
        if (contender.needs_closing_runs || !loaded || !turns.empty()) {
          turns.insert(turns.end(), ClosingRuns(index), TurnOf(index, worker::Turn::KIND_COMPARED));
          turns.back().set_kind(worker::Turn::KIND_CHECKED);
        }
        turns.push_back(TurnOf(index, worker::Turn::KIND_METRICS));
        Take(turns, /*sampling=*/false);
        if (attempt != attempt_) return false;
        // It may have been the leader, beside which others sat out.
        if (contender.failure) return false;
      }
    }
    return true;
  }

  // Each is a chance to catch a fault that shows only now and then.
  [[nodiscard]] std::size_t ClosingRuns(std::size_t index) const {
    const double run_ms = compare_ms_ + contenders_[index].least_cost_ms;
    return static_cast<std::size_t>(std::clamp<double>(kClosingMs / run_ms, 1, kMostClosingRuns));
  }

  // `turns` all have the same conditions and worker.
  void Take(std::vector<worker::Turn>& turns, bool sampling) {
    const std::size_t first = turns.front().contender();
    FinalWorker& process = *contenders_[first].process;
    const auto start = std::chrono::steady_clock::now();
    Prepare(first);
    const bool alone = crowding_ == Crowding::kOneAtATime && !process.slot->running();

    worker::Request request;
    *request.mutable_device() = ToMessage(context_.device);
    worker::Turns& message = *request.mutable_turns();
    message.set_reset(process.loaded.empty());
    std::map<std::size_t, std::uint64_t> runs;
    for (const std::size_t index : process.loaded) runs[index] = contenders_[index].runs;
    const bool spot_checks = turns.front().kind() == worker::Turn::KIND_UNCHECKED;
    for (worker::Turn& turn : turns) {
      if (IsSpotCheck(++runs[turn.contender()]) && turn.kind() == worker::Turn::KIND_UNCHECKED) {
        turn.set_kind(worker::Turn::KIND_COMPARED);
      }
      if (!process.loaded.contains(turn.contender()) &&
          !message.contenders().contains(turn.contender())) {
        worker::ConfigSpec& spec = (*message.mutable_contenders())[turn.contender()];
        spec = context_.SpecFor(task_.contenders[turn.contender()]);
        spec.set_alone(alone);
        turn.set_kind(worker::Turn::KIND_CHECKED);
      }
      *message.add_turns() = turn;
    }
    // The time allowed is for sampling. Loading, or a time-out, can take longer than all of it.
    // But loading again for each visit has to come to an end.
    const bool revisit = crowding_ == Crowding::kOneAtATime && final_.series(first).runs() > 0;
    const bool loading = !message.contenders().empty() && !revisit;
    const Answer answer =
        process.slot->AskOnce(&context_.job, std::move(request), context_.Limits(), context_.stop);

    double runs_ms = 0;
    double excused_ms = 0;
    std::size_t done = 0;
    for (worker::Run run : answer.reply.runs()) {
      if (spot_checks && turns[done].kind() == worker::Turn::KIND_COMPARED) {
        excused_ms += Excuse(contenders_[turns[done].contender()], run);
      }
      Note(turns[done++], run, sampling);
      runs_ms += run.cost_ms();
      excused_ms += run.paused_ms();
    }
    const bool plain = !loading && done == turns.size();
    elapsed_ms_ +=
        plain ? FinalMs(std::chrono::steady_clock::now() - start).count() - excused_ms : runs_ms;
    const bool nothing_loaded = process.loaded.empty();
    const std::span<const worker::Turn> missed = std::span(turns).subspan(done);
    if (answer.ending) NoteLostRuns(runs);
    if (!process.slot->running()) process.loaded.clear();
    if (answer.reply.changed_process() && !changed_process_) return KeepApart();
    if (answer.reply.no_room() && !alone) return MakeRoom(process);
    if (!missed.empty()) Blame(answer, missed, nothing_loaded);
  }

  // Starts over, so that no contender meets what another has left in a process. Those that do not
  // fit in memory together take turns in fresh workers.
  void KeepApart() {
    changed_process_ = true;
    for (Contender& contender : contenders_)
      contender.runs = 0;  // There is no fault to show again.
    if (CanIsolate()) return Isolate();
    if (!isolated_) crowding_ = Crowding::kOneAtATime;
    StartOver();
  }

  // Nobody fails for lack of room before having been alone on the device, in a fresh worker.
  void MakeRoom(FinalWorker& process) {
    if (crowding_ == Crowding::kOneAtATime) return process.Release();
    StartOver();
    context_.resident.Clear(context_.device, context_.stop);
    crowding_ = crowding_ == Crowding::kNone ? Crowding::kOthersCleared : Crowding::kOneAtATime;
  }

  // Takes the time of a spot check off the cost of `run` and returns it, so that large outputs do
  // not starve the sampling. That can at most double the final's time.
  double Excuse(const Contender& contender, worker::Run& run) {
    const double left_ms = std::max(FinalMs(task_.max_time).count() - excused_ms_, 0.0);
    const double check_ms = std::clamp(run.cost_ms() - contender.least_cost_ms, 0.0, left_ms);
    run.set_cost_ms(run.cost_ms() - check_ms);
    excused_ms_ += check_ms;
    return check_ms;
  }

  // A worker that ends does not say how many of the `planned` runs it made.
  void NoteLostRuns(const std::map<std::size_t, std::uint64_t>& planned) {
    for (const auto& [index, runs] : planned) contenders_[index].runs = runs;
  }

  void Prepare(std::size_t index) {
    const Contender& contender = contenders_[index];
    const bool one_at_a_time = crowding_ == Crowding::kOneAtATime;
    for (FinalWorker& process : processes_) {
      if (&process != contender.process) one_at_a_time ? process.Release() : process.slot->Park();
    }
    if (one_at_a_time && !contender.process->loaded.contains(index)) {
      changed_process_ ? contender.process->Release() : contender.process->loaded.clear();
    }
    if (settings_ != contender.conditions.settings && context_.before_run) {
      context_.before_run(task_.contenders[index].config);
    }
    settings_ = contender.conditions.settings;
  }

  void Note(const worker::Turn& turn, const worker::Run& run, bool sampling) {
    Contender& contender = contenders_[turn.contender()];
    if (contender.process->loaded.insert(turn.contender()).second) contender.runs = 0;
    if (turn.kind() == worker::Turn::KIND_METRICS) {
      contender.metrics = {run.metrics().begin(), run.metrics().end()};
      contender.unverified = run.unverified();
      contender.closed = true;
      return;
    }
    ++contender.runs;
    if (turn.kind() == worker::Turn::KIND_UNCHECKED) contender.needs_closing_runs = true;
    if (turn.kind() == worker::Turn::KIND_CHECKED) contender.needs_closing_runs = false;
    if (!sampling) return;
    contender.closed = false;
    contender.least_cost_ms = std::min(contender.least_cost_ms, run.cost_ms());
    compare_ms_ = std::max(compare_ms_, run.compare_ms());
    quickest_ms_ = std::min(quickest_ms_.value_or(run.time_ms()), run.time_ms());
    Series& series = final_.series(turn.contender());
    run.throttled() ? series.AddDropped(run.cost_ms()) : series.Add(run.time_ms(), run.cost_ms());
  }

  // For an answer that lacks the runs of `missed`. `nothing_loaded`: no contender had completed a
  // turn in that worker.
  void Blame(const Answer& answer, std::span<const worker::Turn> missed, bool nothing_loaded) {
    const auto& suspects = answer.reply.suspects();
    if (suspects.size() > 1) {
      check_all_ = true;
      return StartOver();
    }
    std::size_t culprit = suspects.empty() ? missed.front().contender() : suspects[0];
    if (const std::optional<WorkerExit>& ending = answer.ending) {
      if (ending->FromOutside() && outside_kills_++ < kMostOutsideKills) return;
      if (ending->MayBeInherited() && nothing_loaded) return;  // From the trials before.
      if (std::ranges::count(missed, ending->contender, &worker::Turn::contender) > 0) {
        culprit = ending->contender;
      }
    }
    // Another contender may have damaged the heap, or used up the memory.
    if (answer.reply.measurement().status() == v1::TRIAL_STATUS_CRASHED && CanIsolate())
      return Isolate();
    contenders_[culprit].failure = answer.reply.measurement();
    contenders_[culprit].failure->set_output(answer.output);
    final_.Remove(culprit);
  }

  // Kernels on a GPU share no heap and start no threads, and its memory would not hold all their
  // buffers.
  [[nodiscard]] bool CanIsolate() const {
    if (isolated_ || context_.device.kind != DeviceKind::kCpu) return false;
    std::uint64_t bytes = 0;
    try {
      for (const CompiledConfig& compiled : task_.contenders) {
        const ResolvedConfig resolved =
            context_.plan.Resolve(compiled.config, context_.workload, context_.device.limits);
        for (const ResolvedArgument& argument : resolved.arguments) bytes += argument.bytes();
      }
    } catch (const Error&) {
      return false;
    }
    return 2 * bytes <= DefaultMemoryLimitBytes();  // Each holds its inputs twice.
  }

  // Starts over with a worker for each contender.
  void Isolate() {
    isolated_ = true;
    std::set<const FinalWorker*> taken;
    for (Contender& contender : contenders_) {
      if (taken.insert(contender.process).second) continue;
      WorkerSlot& own = more_slots_.emplace_back(contender.process->slot->options());
      own.Use(contender.conditions.environment);
      contender.process =
          &processes_.emplace_back(FinalWorker{contender.conditions.environment, &own});
    }
    StartOver();
  }

  // A fault that took many runs to show gets the runs to show again.
  void StartOver() {
    ++attempt_;
    elapsed_ms_ = 0;
    final_ = Final(contenders_.size(), OptionsOf(context_, task_));
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      Contender& contender = contenders_[index];
      contender.runs_owed = std::max(contender.runs_owed, kRetrialFactor * contender.runs);
      contender.closed = false;
      if (contender.failure) final_.Remove(index);
    }
    for (FinalWorker& process : processes_) process.Release();
  }

  const RunContext& context_;
  const FinalTask& task_;
  Final final_;
  std::list<WorkerSlot> more_slots_;
  std::list<FinalWorker> processes_;
  std::vector<Contender> contenders_;

  std::optional<DeviceSettings> settings_;  // Those that are applied.
  double elapsed_ms_ = 0;
  double excused_ms_ = 0;
  double compare_ms_ = 0;
  std::optional<double> quickest_ms_;
  bool check_all_ = false;  // After every run, which shows who does damage.
  bool isolated_ = false;
  Crowding crowding_ = Crowding::kNone;
  bool changed_process_ = false;
  int attempt_ = 0;
  int outside_kills_ = 0;
};

}  // namespace

std::vector<v1::Measurement> RunFinal(const RunContext& context, const FinalTask& task) {
  return FinalRunner(context, task).Hold();
}

}  // namespace tunefleet::agent
