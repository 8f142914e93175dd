#pragma once

#include <chrono>

namespace tunefleet::agent {

// A stretch of the agent's work, from construction to destruction. If TUNEFLEET_TIMELINE names a
// file, the span is appended to it as a Chrome trace event, which Perfetto shows.
class TimelineSpan {
 public:
  explicit TimelineSpan(const char* name) : name_(name) {}  // A literal that JSON need not escape.
  TimelineSpan(const TimelineSpan&) = delete;
  TimelineSpan& operator=(const TimelineSpan&) = delete;
  ~TimelineSpan();

 private:
  const char* name_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tunefleet::agent
