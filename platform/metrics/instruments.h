#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace prometheus {
class Counter;
class Histogram;
}  // namespace prometheus

// Handles on the series of this process, which keep prometheus-cpp's headers out of their users.
// A series lasts as long as the process, so no label may take its value from a request. Two handles
// with one name and the same labels are the same series. All are thread-safe.
namespace tunefleet::metrics {

using Labels = std::map<std::string, std::string>;

struct Series {
  std::string name;  // After "tunefleet_".
  std::string help;
  Labels labels{};
};

class Counter {
 public:
  explicit Counter(const Series& series);

  void Add(double amount = 1) const;

 private:
  prometheus::Counter* counter_;
};

// Of durations, in seconds.
class Histogram {
 public:
  // Its buckets end at 1, 2.5 and 5 times each power of ten, from `least` to `most`.
  Histogram(const Series& series, std::chrono::microseconds least, std::chrono::microseconds most);

  void Observe(std::chrono::duration<double> duration) const;

 private:
  prometheus::Histogram* histogram_;
};

// A value that is read when the process is scraped. It is a counter if its name ends in "_total",
// and otherwise a gauge.
struct Reading {
  Series series;
  double value = 0;
};

}  // namespace tunefleet::metrics
