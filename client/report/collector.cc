#include "client/report/collector.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "client/display/phrases.h"
#include "client/display/records.h"
#include "core/base/error.h"
#include "core/job/plan.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

constexpr double kProportionalWithin = 1e-3;

// Nothing for an import, which has no kernel, or for a job of a later release.
std::optional<Plan> PlanOf(const v1::JobStatus& status, const v1::Job& job) {
  if (status.imported()) return std::nullopt;
  try {
    return Plan(job);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<double> WeightsFor(const std::vector<Values>& workloads,
                               const std::optional<Plan>& plan) {
  if (plan && workloads.size() > 1) {
    const auto group = std::ranges::find(plan->groups(), workloads, &WorkloadGroup::workloads);
    if (group != plan->groups().end()) return group->weights;
  }
  std::vector<double> equal(workloads.size(), 1 / static_cast<double>(workloads.size()));
  return equal;
}

// What the results tell of a final whose record the server does not give.
v1::Final FinalFromResults(const v1::SearchStatus& search) {
  v1::Final final;
  final.set_search_id(search.id());
  v1::Final::Contender& winner = *final.add_contenders();
  winner.set_winner(true);
  for (const v1::Result& result : search.results()) {
    *winner.mutable_config() = result.config();
    *winner.add_measurements() = result.measurement();
  }
  if (FromProto(winner.config()) == FromProto(search.baseline())) return final;
  v1::Final::Contender& baseline = *final.add_contenders();
  *baseline.mutable_config() = search.baseline();
  for (const v1::Result& result : search.results()) {
    v1::Measurement& measurement = *baseline.add_measurements();
    measurement.set_status(v1::TRIAL_STATUS_OK);
    measurement.set_time_ms(result.baseline_ms());
    measurement.set_time_low_ms(result.baseline_ms());
    measurement.set_time_high_ms(result.baseline_ms());
  }
  return final;
}

}  // namespace

Collector::Collector(v1::JobStatus status, const v1::Job& job) : status_(std::move(status)) {
  const std::optional<Plan> plan = PlanOf(status_, job);
  const std::vector<SharedCover> covers = CoversOf(status_);
  Goal goal;
  if (!job.objective().metric().empty()) goal.name = job.objective().metric();
  goal.unit = goal.name == "time_ms" ? Goal::Unit::kTime : Goal::Unit::kOther;
  goal.maximize = job.objective().maximize();

  for (const v1::SearchStatus& given : status_.searches()) {
    Draft& draft = drafts_.emplace_back();
    ShownSearch& search = draft.search;
    search.device = given.device();
    search.toolkit = given.toolkit();
    search.goal = goal;
    if (job.has_second_objective()) {
      const v1::Objective& second = job.second_objective();
      search.objectives = {goal, {.name = second.metric(), .maximize = second.maximize()}};
    }
    search.in_cover = !given.cover().empty();
    search.recorded = status_.imported();
    search.running = given.state() < v1::SEARCH_STATE_SUCCEEDED;
    search.cartesian = 1;
    for (const v1::Parameter& parameter : job.parameters()) {
      search.parameters.push_back({.name = parameter.name(), .values = {}});
      search.cartesian *= parameter.values_size();
    }
    if (!given.workloads().empty()) search.workloads.clear();
    for (const v1::Workload& workload : given.workloads()) {
      search.workloads.push_back(FromProto(workload.values()));
    }
    for (std::size_t w = 0; w < search.workloads.size(); ++w) {
      places_[{search.device, search.toolkit, search.workloads[w]}] = {drafts_.size() - 1, w};
    }
    search.weights = WeightsFor(search.workloads, plan);
    if (!given.baseline().empty()) search.baseline = search.Intern(FromProto(given.baseline()));
    for (const v1::Contender& member : given.front()) {
      search.front.push_back(search.Intern(FromProto(member.config())));
    }
    if (const auto cover = std::ranges::find(covers, &given, &SharedCover::first);
        cover != covers.end()) {
      search.cover_label = PlaceText(cover->common, search.device, search.toolkit);
      for (const v1::CoverScore& score : given.cover()) {
        search.cover.push_back({score.configs(), score.mean(), score.worst()});
      }
    }
    if (!given.message().empty() && status_.message().find(given.message()) == std::string::npos) {
      search.notes.push_back(given.message());
    }
    if (plan) {
      draft.budget = plan->TrialBudget(UINT64_MAX);
      search.coverage = job.search().strategy() == "random" ? Coverage::kRandom : Coverage::kGuided;
    }
  }
}

void Collector::Absorb(const v1::Measurement& measurement, std::size_t workload, Entry& entry,
                       ShownSearch& search) {
  ShownTrial& trial = entry.trial;
  if (trial.cause) return;
  if (measurement.status() != v1::TRIAL_STATUS_OK) {
    trial.cause = search.InternCause(ToWord(measurement.status()), measurement.message());
    trial.timings.clear();
    trial.metrics.clear();
    trial.breach.clear();
    return;
  }
  if (measurement.message().starts_with(kCannotWin)) {
    trial.breach = measurement.message().substr(kCannotWin.size());
  }
  trial.timings.resize(search.workloads.size());
  trial.timings[workload] = {
      .time_ms = {.median = measurement.time_ms(),
                  .low = measurement.time_low_ms(),
                  .high = measurement.time_high_ms()},
      .sample_count = measurement.sample_count(),
      .samples_ms = {measurement.samples_ms().begin(), measurement.samples_ms().end()}};
  entry.objectives.resize(search.workloads.size(), kUnknown);
  if (search.goal.unit == Goal::Unit::kTime) entry.objectives[workload] = measurement.time_ms();
  for (const auto& [name, value] : measurement.metrics()) {
    if (name == search.goal.name) entry.objectives[workload] = value;
    double& mean = search.MetricOf(trial, name);
    mean = (entry.measured == 0 ? 0 : mean) + search.weights[workload] * value;
  }
  ++entry.measured;
}

void Collector::Add(const v1::Trial& trial) {
  const auto place = places_.find({trial.device(), trial.toolkit(), FromProto(trial.workload())});
  if (place == places_.end()) return;
  const auto [index, workload] = place->second;
  Draft& draft = drafts_[index];
  Point point = draft.search.Intern(FromProto(trial.config()));
  const std::size_t t =
      draft.search.workloads.size() == 1
          ? draft.trials.size()
          : draft.trial_indices.try_emplace(point, draft.trials.size()).first->second;
  if (t == draft.trials.size()) {
    draft.trials.push_back({.trial = {.point = std::move(point), .seconds = 0, .reused = true}});
  }
  Entry& entry = draft.trials[t];
  const v1::Measurement& measurement = trial.measurement();
  Absorb(measurement, workload, entry, draft.search);

  entry.trial.reused &= trial.reused() && !status_.imported();
  if (status_.imported()) {
    // A file's own clock, if it has one, also ran between the sessions that filled it.
    draft.cost_seconds += (measurement.compile_ms() +
                           measurement.time_ms() * std::max(measurement.sample_count(), 1)) /
                          1000;
    entry.trial.seconds = draft.cost_seconds;
  } else if (!trial.reused()) {
    const std::chrono::duration<double> since_start =
        FromProto(trial.finish_time()) -
        FromProto(status_.has_start_time() ? status_.start_time() : status_.submit_time());
    entry.trial.seconds = std::max(entry.trial.seconds, since_start.count());
  }
}

void Collector::Add(const v1::Final& final) {
  const auto given =
      std::ranges::find(status_.searches(), final.search_id(), &v1::SearchStatus::id);
  if (given == status_.searches().end() || given->results().empty()) return;
  Draft& draft = drafts_[given - status_.searches().begin()];
  ShownSearch& search = draft.search;
  for (const v1::Final::Contender& contender : final.contenders()) {
    Entry& entry = draft.finalists.emplace_back();
    entry.trial.point = search.Intern(FromProto(contender.config()));
    const auto count = std::min<std::size_t>(contender.measurements_size(), search.weights.size());
    for (std::size_t w = 0; w < count; ++w) {
      Absorb(contender.measurements(static_cast<int>(w)), w, entry, search);
    }
  }
  search.winner = search.Intern(FromProto(given->results(0).config()));
  search.verified = ToWord(given->results(0).verified());
  search.from_final = true;
}

bool Collector::IsObjectiveProportionalToTime(const Draft& draft) {
  std::vector<double> constants(draft.search.workloads.size(), kUnknown);
  for (const Entry& entry : draft.trials) {
    if (entry.trial.cause) continue;
    for (std::size_t w = 0; w < constants.size(); ++w) {
      const double time_ms = entry.trial.timings[w].time_ms.median;
      const double constant =
          entry.objectives[w] * (draft.search.goal.maximize ? time_ms : 1 / time_ms);
      if (std::isnan(constants[w])) constants[w] = constant;
      if (std::abs(constant / constants[w] - 1) > kProportionalWithin || constant <= 0)
        return false;
    }
  }
  return true;
}

// Several workloads are scored as the server scores them: by the weighted gain over the baseline.
void Collector::Score(Draft& draft) {
  ShownSearch& search = draft.search;
  const Goal given = search.goal;
  const std::size_t workloads = search.workloads.size();
  const auto has_run = [&](const Entry& entry) { return !entry.trial.cause; };
  const auto is_baseline = [&](const Entry& entry) {
    return has_run(entry) && entry.trial.point == search.baseline;
  };

  if (!IsObjectiveProportionalToTime(draft)) search.goal.follows_time = false;
  const bool all_positive = std::ranges::none_of(draft.trials, [&](const Entry& entry) {
    return has_run(entry) && std::ranges::any_of(entry.objectives, [](double x) { return x <= 0; });
  });
  const auto baseline = std::ranges::find_if(draft.trials, is_baseline);
  const bool by_gain = workloads > 1 && all_positive && baseline != draft.trials.end();
  for (std::vector<Entry>* entries : {&draft.trials, &draft.finalists}) {
    const auto own = std::ranges::find_if(*entries, is_baseline);
    for (Entry& entry : *entries) {
      if (!has_run(entry)) continue;
      entry.trial.value = 0;
      for (std::size_t w = 0; w < workloads; ++w) {
        double score = entry.objectives[w];
        if (by_gain) {
          score = given.Factor((own == entries->end() ? baseline : own)->objectives[w], score);
        }
        entry.trial.value += search.weights[w] * score;
      }
    }
  }
  if (by_gain) {
    search.goal.name = search.goal.follows_time ? "mean speed-up" : "mean gain in " + given.name;
    search.goal.unit = Goal::Unit::kSpeedup;
    search.goal.maximize = true;
  }
}

// A breach counts whether it was in the trial or in the final, unless the config won all the same,
// as it may when the breach is a time on a slower card.
void Collector::Disqualify(Draft& draft) {
  const ShownSearch& search = draft.search;
  std::map<Point, std::string> breaches;
  for (const std::vector<Entry>* entries : {&draft.trials, &draft.finalists}) {
    for (const Entry& entry : *entries) {
      if (!entry.trial.breach.empty()) breaches.emplace(entry.trial.point, entry.trial.breach);
    }
  }
  if (search.winner) breaches.erase(*search.winner);
  for (std::vector<Entry>* entries : {&draft.trials, &draft.finalists}) {
    for (Entry& entry : *entries) {
      ShownTrial& trial = entry.trial;
      const auto breach = breaches.find(trial.point);
      trial.breach = breach == breaches.end() || trial.cause ? "" : breach->second;
      if (trial.breach.empty()) continue;
      trial.forfeited = trial.value;
      if (entries == &draft.trials || trial.point != search.baseline) trial.value = kUnknown;
    }
  }
}

std::vector<ShownSearch> Collector::Finish() && {
  std::vector<ShownSearch> searches;
  for (Draft& draft : drafts_) {
    ShownSearch& search = draft.search;
    const v1::SearchStatus& given = status_.searches(static_cast<int>(searches.size()));
    if (!search.from_final && !given.results().empty()) Add(FinalFromResults(given));
    const auto is_unfinished = [&](const Entry& entry) {
      return !entry.trial.cause && entry.measured < search.workloads.size();
    };
    std::erase_if(draft.trials, is_unfinished);
    std::erase_if(draft.finalists, is_unfinished);
    Score(draft);
    Disqualify(draft);

    for (Entry& entry : draft.trials) search.trials.push_back(std::move(entry.trial));
    std::ranges::stable_sort(search.trials, {}, &ShownTrial::seconds);
    for (Entry& entry : draft.finalists) search.contenders.push_back(std::move(entry.trial));
    std::ranges::stable_sort(search.contenders, [&](const ShownTrial& a, const ShownTrial& b) {
      return a.has_value() && (!b.has_value() || search.goal.IsBetter(a.value, b.value));
    });
    if (!search.from_final) RankTrials(search);
    search.Settle();

    // A search plans fewer configs than its budget only if its space has no more.
    const std::uint64_t planned = given.trials().planned() / search.workloads.size();
    if (static_cast<double>(search.trials.size()) == search.cartesian ||
        (planned > 0 && planned < draft.budget && search.trials.size() >= planned)) {
      search.coverage = Coverage::kWhole;
    }
    searches.push_back(std::move(search));
  }
  return searches;
}

}  // namespace tunefleet::client
