#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/lookup/best_index.h"
#include "core/lookup/config_filter.h"

namespace tunefleet::lookup {

struct KnownSeries {
  [[nodiscard]] const v1::JobRules& rules() const { return filter.rules(); }

  std::int64_t id = 0;
  std::string owner;
  std::int64_t job_id = 0;
  bool has_published = false;
  std::int64_t first_best_id = 0;
  ConfigFilter filter;
  std::size_t name_index = SIZE_MAX;  // Into KernelFacts::names(), if its name is there.
};

// How a fallback differs from what was asked for.
struct Departure {
  bool in_workload = false;
  bool in_toolkit = false;
  bool in_device = false;
};

// A v1::KernelRules, arranged for lookups. Immutable.
class KernelFacts {
 public:
  // The series of one owner, name and profile, the newest first.
  using Name = std::vector<const KnownSeries*>;

  explicit KernelFacts(const v1::KernelRules& rules);  // Throws Error for a value that is unset.
  KernelFacts(const KernelFacts&) = delete;
  KernelFacts& operator=(const KernelFacts&) = delete;

  // Without the kernel's hash.
  [[nodiscard]] v1::KernelRules ToProto() const;

  // Null if there is none.
  [[nodiscard]] const KnownSeries* FindSeries(std::int64_t id) const;

  // Those that have had a best, in the order of their first ones.
  [[nodiscard]] const std::vector<Name>& names() const { return names_; }

  [[nodiscard]] const std::optional<ConfigFilter>& asker() const { return asker_; }

  [[nodiscard]] bool HasEvidenceAbout(const ValueMap& config) const {
    return !evidence_.empty() && evidence_.contains(FromProto(config));
  }

  // Where the config failed or was revoked, if that was for the very key that is `asked`, or for
  // the workload, toolkit or device in which the fallback departs from its own. Else empty.
  // Where it broke a requirement counts only for an asker that `has_requirements`.
  [[nodiscard]] std::string FindEvidence(const ValueMap& config, const BestKey& asked,
                                         Departure departure, bool has_requirements) const;

  // The workloads on which the config was wrong or crashed, on any target.
  [[nodiscard]] std::set<Values> FailuresOf(const ValueMap& config) const;

 private:
  struct Evidence {
    std::string device;
    std::string toolkit;
    Values workload;
    v1::TrialStatus status = v1::TRIAL_STATUS_UNSPECIFIED;
  };

  std::vector<KnownSeries> series_;  // As given: in the order of their first bests.
  std::vector<const KnownSeries*> by_id_;
  std::vector<Name> names_;
  std::map<Values, std::vector<Evidence>> evidence_;  // By config.
  std::optional<ConfigFilter> asker_;
};

}  // namespace tunefleet::lookup
