#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "core/stats/estimate.h"

// Two sets of winners side by side.
namespace tunefleet::client {

// What a final found for one workload on one target.
struct SideResult {
  std::string device;
  std::string toolkit;
  Values workload;
  std::string profile;
  std::string kernel_hash;
  std::int64_t job_id = 0;

  std::optional<Values> config;  // Nothing if the search found no winner.
  std::string message;           // Why it found none.
  Estimate time_ms;
  std::string objective = "time_ms";
  bool maximize = false;
  std::optional<double> objective_value;
  bool repeated = false;  // Its job measured nothing, so the final may be an earlier job's.
};

enum class Verdict : std::uint8_t {
  kSame,     // The medians are within the threshold.
  kFaster,   // The intervals are further apart than the threshold.
  kSlower,   // Likewise.
  kUnclear,  // The medians are further apart than the threshold, but the intervals are not.
  kLost,     // Only the old side has a winner.
  kNew,      // Only the new side has one.
  kFailed,   // Neither has one.
};

[[nodiscard]] const char* VerdictWord(Verdict verdict);

struct ComparedPair {
  // One of these may be missing.
  std::optional<SideResult> before;
  std::optional<SideResult> after;
  Verdict verdict = Verdict::kSame;

  // The rest is set if both have winners.
  std::string metric = "time_ms";  // What was judged: the objective, if both sides have it.
  Estimate slowdown;               // How many times worse the new side is; below 1, it is better.
};

struct Comparison {
  [[nodiscard]] std::int64_t Count(Verdict verdict) const;
  [[nodiscard]] std::int64_t compared() const;  // Pairs with two winners.
  // Something was compared, nothing is slower, and no search of the new side lacks a winner.
  [[nodiscard]] bool passed() const;

  double threshold = 0;
  std::vector<ComparedPair> pairs;
};

// Pairs the results by workload and target, and judges each pair. `threshold` is a share: 0.05.
//
// A new target is set against the old one of its name. Without that, it is set against the old
// side's only toolkit on its device; and, if the sides have no device in common, against the old
// side's only device. Throws Error if that leaves a choice.
[[nodiscard]] Comparison Compare(const std::vector<SideResult>& before,
                                 const std::vector<SideResult>& after, double threshold);

}  // namespace tunefleet::client
