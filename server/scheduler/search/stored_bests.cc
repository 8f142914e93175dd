#include "server/scheduler/search/stored_bests.h"

#include <algorithm>
#include <map>
#include <set>

#include "server/scheduler/search/scorer.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostStoredContenders = 32;

class StoredBestsReader {
 public:
  StoredBestsReader(Transaction& tx, const SearchContext& context)
      : tx_(tx),
        context_(context),
        series_(ReadSeriesOfJob(tx, context.fence.job_id)),
        rules_(series_.rules()) {}

  StoredBests Read() && {
    std::vector<WorkloadBests> workload_bests;
    for (CurrentBest& current : ReadCurrentBests(tx_, context_.problem_ids, context_.plan.profile(),
                                                 series_, IsShared(context_))) {
      workload_bests.push_back({.current = std::move(current)});
      if (workload_bests.back().current.best)
        Admit(workload_bests.back(), workload_bests.size() - 1);
    }
    for (WorkloadBests& bests : workload_bests) {
      for (const v1::Best& other : bests.current.others) AddOther(other, bests);
    }
    return {.series = std::move(series_), .workload_bests = std::move(workload_bests)};
  }

 private:
  bool CanRun(const Values& config) {
    const auto [known, is_new] = can_run_.try_emplace(config);
    if (is_new) known->second = context_.plan.Admits(config, context_.group, context_.limits);
    return known->second;
  }

  bool Contends(const Values& config) {
    if (CanRun(config) && contending_.size() < kMostStoredContenders) contending_.insert(config);
    return contending_.contains(config);
  }

  void Admit(WorkloadBests& bests, std::size_t workload) {
    const v1::Best& best = bests.current.best.value();
    const Values config = FromProto(best.config());
    bests.admitted = rules_.Objection(best, context_.target.limits()).empty() &&
                     (series_.job_id() != context_.fence.job_id ||
                      (CanRun(config) && !context_.IsOutsideCover(config)));
    bests.contends = bests.admitted && Contends(config);
    bests.breach = rules_.FindBreach(best, context_.target.limits());
    bests.outdated =
        best.job_id() < context_.fence.job_id &&
        (bests.breach ||
         best.usage().SerializeAsString() !=
             context_.plan.UsageFor(context_.group.workloads[workload]).SerializeAsString());
  }

  void AddOther(const v1::Best& best, WorkloadBests& bests) {
    if (all_.empty()) all_ = ReadSeries(tx_, context_.plan.kernel_hash());
    const auto theirs = std::ranges::find(all_, best.series_id(), &v1::Series::id);
    if (theirs == all_.end()) return;
    const bool is_own = theirs->owner() == series_.owner();
    if (is_own && theirs->rules().name() == series_.rules().name() &&
        theirs->job_id() < series_.job_id() &&
        (!bests.superseded || bests.superseded->job_id() < best.job_id())) {
      bests.superseded = best;
    }
    if (theirs->rules().numbers() != series_.rules().numbers() ||
        lookup::Conflicts(theirs->rules(), series_.rules())) {
      return;
    }
    const bool is_senior = !is_own && PlaceOfOwner(theirs->owner()) < PlaceOfOwner(series_.owner());
    bests.rivals.push_back(
        {.best = best,
         .is_own = is_own,
         .is_senior = is_senior,
         .may_yield = !is_senior || ChecksAsStrictly(tx_, context_.fence.job_id, theirs->job_id()),
         .contends = Contends(FromProto(best.config()))});
  }

  // It is before that of every owner whose first best came later, or has yet to come.
  [[nodiscard]] std::ptrdiff_t PlaceOfOwner(const std::string& owner) const {
    return std::ranges::find(all_, owner, &v1::Series::owner) - all_.begin();
  }

  Transaction& tx_;
  const SearchContext& context_;
  v1::Series series_;
  lookup::ConfigFilter rules_;
  std::vector<v1::Series> all_;  // The kernel's, once they are needed.
  std::map<Values, bool> can_run_;
  std::set<Values> contending_;
};

}  // namespace

StoredBests ReadStoredBests(Transaction& tx, const SearchContext& context) {
  return StoredBestsReader(tx, context).Read();
}

std::optional<StoredBests> ReadSecondBests(Transaction& tx, const SearchContext& context) {
  if (context.plan.second_objective() == nullptr) return std::nullopt;
  return ReadStoredBests(tx, WithObjectivesSwapped(context));
}

bool IsShared(const SearchContext& context) {
  return context.plan.job().winner() == v1::WINNER_SHARED ||
         context.plan.job().winner() == v1::WINNER_AT_MOST;
}

}  // namespace tunefleet::server
