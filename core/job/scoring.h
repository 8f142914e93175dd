#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/job/problem.h"
#include "core/job/requirement.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet {

// A job's metrics, objectives and requirements.
class Scoring {
 public:
  Scoring(const v1::Job& job, const Problem& problem);  // Throws Error.

  // `goal` is 0, or 1 for a second objective.
  [[nodiscard]] const v1::Objective& objective(std::size_t goal) const {
    return goals_[goal].objective;
  }
  [[nodiscard]] bool reads_sensors(std::size_t goal) const { return goals_[goal].reads_sensors; }
  [[nodiscard]] bool needs_sensors() const { return needs_sensors_; }

  // As Plan's.
  [[nodiscard]] std::map<std::string, double> Metrics(const v1::Measurement& measurement,
                                                      Bindings bindings) const;
  [[nodiscard]] std::optional<double> ObjectiveAt(std::size_t goal, double time_ms,
                                                  const v1::Measurement& measurement,
                                                  Bindings bindings) const;
  [[nodiscard]] std::optional<Breach> FindBreach(const v1::Measurement& measurement,
                                                 Bindings bindings) const;

  // Throws Error for a metric that fails whatever is measured, as by an overflow.
  void RequireComputable(Bindings bindings) const;

  // `bindings` has no config.
  [[nodiscard]] bool RanksByTime(const Bindings& bindings) const;

 private:
  struct Metric {
    std::string name;
    Formula formula;
  };

  struct Goal {
    v1::Objective objective;
    Formula formula;
    bool reads_sensors = false;
  };

  std::vector<Metric> metrics_;
  std::vector<Goal> goals_;
  std::vector<Requirement> requirements_;
  bool needs_sensors_ = false;
};

}  // namespace tunefleet
