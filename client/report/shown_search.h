#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/space/space.h"
#include "core/stats/estimate.h"

// What a report is made from. Jobs and recordings both become this, and nothing downstream knows
// which it was.
namespace tunefleet::client {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// What configs are ranked by.
struct Goal {
  enum class Unit : std::uint8_t { kTime, kSpeedup, kOther };

  [[nodiscard]] bool IsBetter(double a, double b) const { return maximize ? a > b : a < b; }
  // How many times worse `value` is than `other`. Both are positive.
  [[nodiscard]] double Factor(double value, double other) const {
    return maximize ? other / value : value / other;
  }

  std::string name = "time_ms";
  Unit unit = Unit::kTime;
  bool maximize = false;
  // The quicker config is always the better, so the samples tell the goal's noise too.
  bool follows_time = true;
};

// A config's times on one workload.
struct ShownTiming {
  Estimate time_ms;
  int sample_count = 0;
  std::vector<double> samples_ms{};  // Empty if they were not fetched, or have been deleted.
};

// A config on all of its search's workloads.
struct ShownTrial {
  Point point;
  std::optional<std::size_t> cause{};  // Into ShownSearch::causes, if it failed.
  double value = kUnknown;             // Of the goal. Unknown for a failure or a breach.
  std::vector<ShownTiming> timings{};  // One for each workload, unless it failed.
  std::vector<double> metrics{};       // As ShownSearch::metric_names; the rest are unknown.
  double seconds = kUnknown;           // How far into the job it ended.
  bool reused = false;
  // How it broke a requirement, and the value that it would have had. Of such configs, only the
  // baseline keeps its `value`, and only as a contender.
  std::string breach{};
  double forfeited = kUnknown;

  [[nodiscard]] bool has_value() const;
  [[nodiscard]] double Metric(std::size_t index) const {
    return index < metrics.size() ? metrics[index] : kUnknown;
  }
};

// Failures with one status and one message, but for its numbers.
struct FailureCause {
  std::string status;
  std::string message;  // The first one's.
};

// How well so many configs serve all of a job's workloads on a target, from 0 to 1.
struct ShownCover {
  int configs = 0;
  double mean = 0;
  double worst = 0;
};

// How the configs that were tried were chosen, which limits what they can say about the rest.
enum class Coverage : std::uint8_t { kWhole, kRandom, kGuided, kUnknown };

struct ShownSearch {
  // Building. Settle comes after the last trial, and before anything is read.

  [[nodiscard]] Point Intern(const Values& config);
  [[nodiscard]] std::size_t InternCause(const std::string& status, const std::string& message);
  [[nodiscard]] double& MetricOf(ShownTrial& trial, const std::string& name);
  // Leaves each parameter the values that are in use, numbers ascending and then strings.
  void Settle();

  // Reading.

  [[nodiscard]] Values ConfigAt(const Point& point) const;
  // Nothing unless this search has used each of the config's values. A parameter that `config`
  // lacks must have only one.
  [[nodiscard]] std::optional<Point> FindPoint(const Values& config) const;
  [[nodiscard]] const ShownTrial* FindTrial(const Point& point) const;
  [[nodiscard]] const ShownTrial* FindContender(const std::optional<Point>& point) const;
  // Over the workloads, by their weights.
  [[nodiscard]] double MeanTimeMs(const ShownTrial& trial) const;
  // A metric, or the time. Unknown if the trial lacks it.
  [[nodiscard]] double Measure(const ShownTrial& trial, const std::string& name) const;
  // Whether every value is positive, so that "twice as good" means something.
  [[nodiscard]] bool HasRatios() const;

  std::string source;  // "job 12", or a file's name.
  std::string device;
  std::string toolkit;
  std::vector<Values> workloads = {{}};
  std::vector<double> weights = {1};
  Goal goal;
  std::vector<Goal> objectives;  // The job's, if it has two.
  Coverage coverage = Coverage::kUnknown;
  double cartesian = 0;  // How many configs there are without the constraints.
  bool running = false;
  bool recorded = false;  // By another tool. Its `seconds` are then a sum of costs.
  std::vector<std::string> notes;

  std::vector<Parameter> parameters;
  std::vector<std::string> metric_names;
  std::vector<FailureCause> causes;
  std::vector<ShownTrial> trials;  // In the order in which they ended.

  // The leaders and the baseline, best first: as the final timed them, or else their trials.
  std::vector<ShownTrial> contenders;
  bool from_final = false;
  std::optional<Point> winner;  // Without a final, the best trial.
  std::optional<Point> baseline;
  bool implied_baseline = false;  // The source names none, so its first config that ran stands in.
  std::string verified;           // As in `status --json`. Empty without a final.
  std::vector<Point> front;       // With two objectives: as the final found it.
  bool in_cover = false;          // The winner is one of a few for all workloads.
  // Only in the first of the searches that share it.
  std::vector<ShownCover> cover;
  std::string cover_label;

 private:
  std::vector<std::map<Value, std::uint32_t>> value_indices_;
  std::map<std::string, std::size_t> cause_indices_;
};

// For a search without a final: its best trial wins, and the next few and the baseline contend.
void RankTrials(ShownSearch& search);

// "n=512 on NVIDIA A100, nvrtc 13.0", without the parts that are not known.
[[nodiscard]] std::string PlaceOf(const ShownSearch& search);

// A job or a recording.
struct ShownSource {
  std::string name;                // The kernel's.
  std::vector<std::string> facts;  // For the page's head: "Job 12 succeeded", the kernel hash.
  std::vector<std::string> notes;  // What a reader must know first.
  std::vector<ShownSearch> searches;
};

}  // namespace tunefleet::client
