#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/clock.h"
#include "server/scheduler/search/config_chooser.h"
#include "server/scheduler/search/cover_choice.h"
#include "server/scheduler/search/search_run.h"

namespace tunefleet::server {

// Searches of one job and target that share a strategy, so that a config is compiled once and timed
// on each of their workloads where it may win. They end their trials together, and then each holds
// its own final. After any exception, drop it and make a new one. Not thread-safe.
class JointSearch {
 public:
  // One context for each search, as for SearchRun. The references must outlive it.
  JointSearch(Database& database, const Clock& clock, std::vector<SearchContext> contexts);

  // Taking in what has been reported has two steps, of which the first may be repeated.
  // `outstanding` was read after the last call of Advance.
  void ReadReported(Transaction& tx, const Outstanding& outstanding);
  void Collect();

  // Keeps `slots` on devices with `drivers` busy, or goes on to the finals or the end. Returns when
  // it has to be called again at the latest, if nothing is reported.
  Instant Advance(std::int64_t slots, const std::vector<std::string>& drivers);

  [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
  [[nodiscard]] bool ended() const;
  // The most that any of its searches has been unable to use.
  [[nodiscard]] std::int64_t unfit_slots() const { return unfit_slots_; }

 private:
  [[nodiscard]] const SearchContext& context() const { return searches_.front().context(); }
  [[nodiscard]] std::vector<SearchRun*> Searching();
  void SetDeadline();
  [[nodiscard]] std::chrono::nanoseconds SearchTime() const;  // Of each search.
  // False while the agents are being asked whether they still have those trials' inputs.
  [[nodiscard]] bool OfferStoredTrials(const std::vector<std::string>& drivers);
  void StoreProposals();
  void WithdrawPending();
  void OpenFinals();
  void CloseFinals();

  Database& database_;
  const Clock& clock_;
  std::deque<SearchRun> searches_;
  std::optional<ConfigChooser> chooser_;  // While some are searching.
  CoverChoice cover_;

  Instant start_time_;
  Instant deadline_ = Instant::max();
  Instant last_collect_ = clock_.Now();
  std::vector<std::string> drivers_;  // Those under which the offered trials ran.
  bool has_checked_inputs_ = false;   // For the trials that are yet to be offered.

  std::vector<std::map<std::int64_t, TrialSet>> reported_;  // For each search.
  bool is_with_agents_ = false;
  std::int64_t unfit_slots_ = 0;
};

// How many of the job's groups, from `first` on, are searched jointly on a device with `limits`.
[[nodiscard]] std::size_t CountJointGroups(const Plan& plan, std::size_t first,
                                           const Values& limits);

}  // namespace tunefleet::server
