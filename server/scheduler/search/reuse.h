#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/space/space.h"
#include "server/scheduler/search/search_context.h"
#include "server/store/trials.h"

namespace tunefleet::server {

// What a config's trials are stored under.
struct TrialKeys {
  // `baseline` is null for a config that is to be its own baseline.
  TrialKeys(const SearchContext& context, const Values& config, const TrialKeys* baseline);

  std::string config;
  std::vector<std::string> setups;  // One for each workload.
  std::vector<std::string> baselines;
};

// The stored trials that a search need not repeat.
class ReusableTrials {
 public:
  ReusableTrials() = default;
  // Those of the search's problems that ran under one of `drivers`, and were built from one of
  // `unchanged_inputs`. Other jobs' configs are left out unless `space` has their values, so the
  // memory does not grow with all that is stored.
  ReusableTrials(Transaction& tx, const SearchContext& context, const Space& space,
                 const std::vector<std::string>& drivers,
                 const std::set<std::string>& unchanged_inputs);

  // The latest that would have the same outcome again, or null.
  [[nodiscard]] const StoredTrial* Find(const TrialKeys& keys, std::size_t workload) const;

  // The same for all workloads, or empty if one lacks it.
  [[nodiscard]] std::vector<StoredTrial> FindAll(const TrialKeys& keys) const;

  // Those with some trial, latest first. They may break a constraint.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

 private:
  // For each workload, by setup key, latest first.
  std::vector<std::unordered_map<std::string, std::vector<StoredTrial>>> trials_;
  std::vector<Point> points_;
};

}  // namespace tunefleet::server
