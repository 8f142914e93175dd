#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::client {

// Turns a job's statuses, as they arrive, into what someone who waits for it wants to read. It
// reads no clock and writes nothing. Not thread-safe.
class Progress {
 public:
  using Time = std::chrono::system_clock::time_point;

  // `order` is that of the job's parameters.
  explicit Progress(std::vector<std::string> order) : order_(std::move(order)) {}

  // Returns the lines that are news: targets, notes, warm starts and what the job waits for.
  [[nodiscard]] std::vector<std::string> Update(const v1::JobStatus& job, Time now);

  // "24/48 trials (2 failed), 3.1/s, 8s left, best 1.204 ms (17.2x): tile=4".
  [[nodiscard]] std::string Line(Time now) const;

  // The line after a bar, in at most `width` characters.
  [[nodiscard]] std::string Bar(Time now, std::size_t width) const;

 private:
  struct Reading {
    Time time;
    std::int64_t measured = 0;
  };

  [[nodiscard]] std::optional<double> TrialsPerSecond(Time now) const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> TimeLeft(Time now) const;
  [[nodiscard]] std::string LeaderText() const;

  std::vector<std::string> order_;
  v1::JobStatus job_;
  std::deque<Reading> readings_;
  std::set<std::string> told_;
};

}  // namespace tunefleet::client
