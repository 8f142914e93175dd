#include "agent/runner/final_runner.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "agent/worker/protocol/messages.h"
#include "core/stats/final.h"

namespace tunefleet::agent {
namespace {

using FinalMs = std::chrono::duration<double, std::milli>;

// Of a contender whose samples were not compared: how often it is at the end, and for how long.
constexpr std::size_t kMostClosingRuns = 32;
constexpr double kClosingMs = 60;

// A worker, and the contenders that it has loaded.
struct Track {
  Environment environment;
  WorkerSlot* slot = nullptr;
  std::set<std::size_t> loaded{};
};

struct Contender {
  Conditions conditions;
  Track* track = nullptr;
  std::optional<v1::Measurement> failure{};
  bool last_run_compared = false;
  double least_cost_ms = kClosingMs;
  bool closed = false;  // It has had its last turn.
  std::map<std::string, double> metrics{};
};

Final::Options OptionsOf(const Course& course, const FinalTask& task) {
  const v1::Measure& measure = course.plan.job().measure();
  return {.max_time_ms = FinalMs(task.max_time).count(),
          .drop_losers = (!measure.has_racing() || measure.racing()) &&
                         course.plan.RanksByTime(course.workload, course.device.limits),
          .ramp_ms = RampMs(course.device)};
}

class FinalRunner {
 public:
  FinalRunner(const Course& course, const FinalTask& task, const TimeLimits& limits,
              WorkerSlot& slot)
      : course_(course),
        task_(task),
        limits_(limits),
        final_(task.contenders.size(), OptionsOf(course, task)) {
    for (const CompiledConfig& compiled : task.contenders) {
      const Conditions conditions = course.ConditionsOf(compiled.config, course.device);
      auto track = std::ranges::find(tracks_, conditions.environment, &Track::environment);
      if (track == tracks_.end()) {
        WorkerSlot& own = tracks_.empty() ? slot : more_slots_.emplace_back(slot.options());
        own.Use(conditions.environment);
        track = tracks_.insert(track, {conditions.environment, &own});
      }
      contenders_.push_back({conditions, &*track});
    }
  }

  std::vector<v1::Measurement> Hold() {
    do {
      for (auto order = final_.Next(elapsed_ms_); !order.empty();
           order = final_.Next(elapsed_ms_)) {
        RunBatch(order);
      }
    } while (!Close());

    std::vector<v1::Measurement> results;
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      const Contender& contender = contenders_[index];
      v1::Measurement& result =
          results.emplace_back(contender.failure.value_or(Measured(final_.series(index))));
      result.mutable_metrics()->insert(contender.metrics.begin(), contender.metrics.end());
      result.set_baseline_ms(results.front().time_ms());
    }
    return results;
  }

 private:
  // Contenders with the same conditions run together, since changing those takes time.
  void RunBatch(std::vector<std::size_t> order) {
    const int attempt = attempt_;
    for (auto first = order.begin(); first != order.end() && attempt == attempt_;) {
      const Conditions& conditions = contenders_[*first].conditions;
      const auto last = std::stable_partition(first, order.end(), [&](std::size_t index) {
        return contenders_[index].conditions == conditions;
      });
      std::vector<worker::Turn> turns;
      const worker::Turn::Kind kind = SampleKind();
      for (; first != last; ++first) {
        if (!contenders_[*first].failure) turns.push_back(TurnOf(*first, kind));
      }
      if (!turns.empty()) Take(turns, /*sampling=*/true);
    }
  }

  // The same for all, since a comparison leaves its traces in the caches.
  [[nodiscard]] worker::Turn::Kind SampleKind() const {
    if (attempt_ > 0 || !quickest_ms_) return worker::Turn::KIND_CHECKED;
    return WorthComparing(compare_ms_, *quickest_ms_) ? worker::Turn::KIND_COMPARED
                                                      : worker::Turn::KIND_UNCHECKED;
  }

  static worker::Turn TurnOf(std::size_t index, worker::Turn::Kind kind) {
    worker::Turn turn;
    turn.set_entrant(static_cast<std::int32_t>(index));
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
        if (!contender.last_run_compared || !contender.track->loaded.contains(index)) {
          turns.assign(ClosingRuns(index), TurnOf(index, worker::Turn::KIND_COMPARED));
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

  // `turns` all have the same conditions.
  void Take(std::vector<worker::Turn>& turns, bool sampling) {
    const std::size_t first = turns.front().entrant();
    Track& track = *contenders_[first].track;
    const auto start = std::chrono::steady_clock::now();
    Prepare(first);

    worker::Request request;
    *request.mutable_device() = ToMessage(course_.device);
    worker::Turns& message = *request.mutable_turns();
    message.set_reset(track.loaded.empty());
    for (worker::Turn& turn : turns) {
      if (!track.loaded.contains(turn.entrant()) && !message.entrants().contains(turn.entrant())) {
        (*message.mutable_entrants())[turn.entrant()] =
            course_.EntrantFor(task_.contenders[turn.entrant()]);
        turn.set_kind(worker::Turn::KIND_CHECKED);
      }
      *message.add_turns() = turn;
    }
    const bool loading = !message.entrants().empty();
    const Answer answer =
        track.slot->AskOnce(&course_.job, std::move(request), limits_, course_.stop);

    double runs_ms = 0;
    std::size_t done = 0;
    for (const worker::Run& run : answer.reply.runs()) {
      Note(turns[done++], run, sampling);
      runs_ms += run.cost_ms();
    }
    // The time allowed is for sampling. Loading, or a time-out, can take longer than all of it.
    const bool plain = !loading && done == turns.size();
    elapsed_ms_ += plain ? FinalMs(std::chrono::steady_clock::now() - start).count() : runs_ms;
    const bool nothing_loaded = track.loaded.empty();
    if (!track.slot->running()) track.loaded.clear();
    if (done < turns.size()) Blame(answer, std::span(turns).subspan(done), nothing_loaded);
  }

  void Prepare(std::size_t index) {
    const Contender& contender = contenders_[index];
    for (Track& track : tracks_) {
      if (&track != contender.track) track.slot->Park();
    }
    if (settings_ != contender.conditions.settings && course_.before_run) {
      course_.before_run(task_.contenders[index].config);
    }
    settings_ = contender.conditions.settings;
  }

  void Note(const worker::Turn& turn, const worker::Run& run, bool sampling) {
    Contender& contender = contenders_[turn.entrant()];
    contender.track->loaded.insert(turn.entrant());
    if (turn.kind() == worker::Turn::KIND_METRICS) {
      contender.metrics = {run.metrics().begin(), run.metrics().end()};
      contender.closed = true;
      return;
    }
    contender.last_run_compared = turn.kind() != worker::Turn::KIND_UNCHECKED;
    if (!sampling) return;
    contender.closed = false;
    contender.least_cost_ms = std::min(contender.least_cost_ms, run.cost_ms());
    compare_ms_ = std::max(compare_ms_, run.compare_ms());
    quickest_ms_ = std::min(quickest_ms_.value_or(run.time_ms()), run.time_ms());
    Series& series = final_.series(turn.entrant());
    run.throttled() ? series.AddDropped(run.cost_ms()) : series.Add(run.time_ms(), run.cost_ms());
  }

  // For an answer that lacks the runs of `missed`. `nothing_loaded`: no contender had completed a
  // turn in that worker.
  void Blame(const Answer& answer, std::span<const worker::Turn> missed, bool nothing_loaded) {
    if (answer.reply.unattributed_damage()) return StartOver();
    std::size_t culprit = missed.front().entrant();
    if (const std::optional<Ending>& ending = answer.ending) {
      if (ending->FromOutside() && outside_kills_++ < kMostOutsideKills) return;
      if (ending->MayBeInherited() && nothing_loaded) return;  // From the trials before.
      if (std::ranges::count(missed, ending->entrant, &worker::Turn::entrant) > 0) {
        culprit = ending->entrant;
      }
    }
    contenders_[culprit].failure = answer.reply.measurement();
    contenders_[culprit].failure->set_output(answer.output);
    final_.Remove(culprit);
  }

  // From now on every run is checked, which shows who does the damage.
  void StartOver() {
    ++attempt_;
    elapsed_ms_ = 0;
    final_ = Final(contenders_.size(), OptionsOf(course_, task_));
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      if (contenders_[index].failure) final_.Remove(index);
    }
    for (Track& track : tracks_) {
      track.slot->Release();
      track.loaded.clear();
    }
  }

  const Course& course_;
  const FinalTask& task_;
  const TimeLimits& limits_;
  Final final_;
  std::list<WorkerSlot> more_slots_;
  std::list<Track> tracks_;
  std::vector<Contender> contenders_;

  std::optional<DeviceSettings> settings_;  // Those that are applied.
  double elapsed_ms_ = 0;
  double compare_ms_ = 0;
  std::optional<double> quickest_ms_;
  int attempt_ = 0;
  int outside_kills_ = 0;
};

}  // namespace

std::vector<v1::Measurement> RunFinal(const Course& course, const FinalTask& task,
                                      const TimeLimits& limits, WorkerSlot& slot) {
  return FinalRunner(course, task, limits, slot).Hold();
}

}  // namespace tunefleet::agent
