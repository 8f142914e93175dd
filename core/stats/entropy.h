#pragma once

#include <cstdint>
#include <deque>
#include <map>

namespace tunefleet {

// Tells when further samples add no information: the Shannon entropy of the values seen so far has
// levelled off. The thresholds are NVBench's.
class EntropyTrend {
 public:
  void Add(double time_ms);
  [[nodiscard]] bool Level() const;

 private:
  std::map<std::int64_t, std::int64_t> counts_;  // By bin.
  std::int64_t total_ = 0;
  double count_logs_ = 0;  // The sum of c log2 c over the counts.
  std::deque<double> entropies_;
};

}  // namespace tunefleet
