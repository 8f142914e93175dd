#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/job/problem.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet {

// A job's metrics and objective.
class Scoring {
 public:
  Scoring(const v1::Job& job, const Problem& problem);  // Throws Error.

  [[nodiscard]] const v1::Objective& objective() const { return objective_; }
  [[nodiscard]] bool needs_sensors() const { return needs_sensors_; }

  // As Plan's.
  [[nodiscard]] std::map<std::string, double> Metrics(const v1::Measurement& measurement,
                                                      Bindings bindings) const;
  [[nodiscard]] std::optional<double> ObjectiveAt(double time_ms,
                                                  const v1::Measurement& measurement,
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

  v1::Objective objective_;
  std::vector<Metric> metrics_;
  std::optional<Formula> goal_;
  bool needs_sensors_ = false;
};

}  // namespace tunefleet
