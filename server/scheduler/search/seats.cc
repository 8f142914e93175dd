#include "server/scheduler/search/seats.h"

#include <algorithm>
#include <map>
#include <set>

#include "server/store/series.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostStoredContenders = 32;

class SeatReader {
 public:
  SeatReader(Transaction& tx, const SearchSetting& setting)
      : tx_(tx),
        setting_(setting),
        series_(ReadSeriesOfJob(tx, setting.tenure.job_id)),
        rules_(series_.rules()) {}

  Seating Read() && {
    std::vector<Seat> seats;
    for (Incumbent& incumbent : ReadIncumbents(tx_, setting_.problem_ids, setting_.plan.profile(),
                                               series_, IsShared(setting_))) {
      seats.push_back({.incumbent = std::move(incumbent)});
      if (seats.back().incumbent.best) Admit(seats.back(), seats.size() - 1);
    }
    for (Seat& seat : seats) {
      for (const v1::Best& other : seat.incumbent.others) AddOther(other, seat);
    }
    return {.series = std::move(series_), .seats = std::move(seats)};
  }

 private:
  bool CanRun(const Values& config) {
    const auto [known, is_new] = can_run_.try_emplace(config);
    if (is_new) known->second = setting_.plan.Admits(config, setting_.group, setting_.limits);
    return known->second;
  }

  bool Contends(const Values& config) {
    if (CanRun(config) && contending_.size() < kMostStoredContenders) contending_.insert(config);
    return contending_.contains(config);
  }

  void Admit(Seat& seat, std::size_t workload) {
    const v1::Best& best = seat.incumbent.best.value();
    const Values config = FromProto(best.config());
    seat.admitted = FindObjection(rules_, best.config(), setting_, workload).empty() &&
                    (series_.job_id() != setting_.tenure.job_id || CanRun(config));
    seat.contends = seat.admitted && Contends(config);
    seat.outdated =
        best.job_id() < setting_.tenure.job_id &&
        best.usage().SerializeAsString() !=
            setting_.plan.UsageFor(setting_.group.workloads[workload]).SerializeAsString();
  }

  void AddOther(const v1::Best& best, Seat& seat) {
    if (all_.empty()) all_ = ReadSeries(tx_, setting_.plan.kernel_hash());
    const auto theirs = std::ranges::find(all_, best.series_id(), &v1::Series::id);
    if (theirs == all_.end()) return;
    const bool is_own = theirs->owner() == series_.owner();
    if (is_own && theirs->rules().name() == series_.rules().name() &&
        theirs->job_id() < series_.job_id() &&
        (!seat.superseded || seat.superseded->job_id() < best.job_id())) {
      seat.superseded = best;
    }
    if (theirs->rules().numbers() != series_.rules().numbers() ||
        lookup::Conflicts(theirs->rules(), series_.rules())) {
      return;
    }
    const bool is_senior = !is_own && PlaceOfOwner(theirs->owner()) < PlaceOfOwner(series_.owner());
    seat.rivals.push_back(
        {.best = best,
         .is_own = is_own,
         .is_senior = is_senior,
         .may_yield = !is_senior || ChecksAsStrictly(tx_, setting_.tenure.job_id, theirs->job_id()),
         .contends = Contends(FromProto(best.config()))});
  }

  // It is before that of every owner whose first best came later, or has yet to come.
  [[nodiscard]] std::ptrdiff_t PlaceOfOwner(const std::string& owner) const {
    return std::ranges::find(all_, owner, &v1::Series::owner) - all_.begin();
  }

  Transaction& tx_;
  const SearchSetting& setting_;
  v1::Series series_;
  lookup::ConfigFilter rules_;
  std::vector<v1::Series> all_;  // The kernel's, once they are needed.
  std::map<Values, bool> can_run_;
  std::set<Values> contending_;
};

}  // namespace

Seating ReadSeats(Transaction& tx, const SearchSetting& setting) {
  return SeatReader(tx, setting).Read();
}

bool IsShared(const SearchSetting& setting) {
  return setting.plan.job().winner() == v1::WINNER_SHARED;
}

std::string FindObjection(const lookup::ConfigFilter& rules, const ValueMap& config,
                          const SearchSetting& setting, std::size_t workload) {
  const ValueMap& limits = setting.target.limits();
  return rules.Objection({config, ToProto(setting.group.workloads[workload]), limits, limits});
}

}  // namespace tunefleet::server
