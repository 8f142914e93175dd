#include "platform/metrics/instruments.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>

#include <cstdint>

#include "platform/metrics/registry.h"

namespace tunefleet::metrics {
namespace {

std::vector<double> BucketEnds(std::chrono::microseconds least, std::chrono::microseconds most) {
  std::vector<double> seconds;
  for (std::int64_t decade = 10; decade <= most.count(); decade *= 10) {
    for (const std::int64_t end : {decade, decade * 5 / 2, decade * 5}) {
      if (end < least.count() || end > most.count()) continue;
      seconds.push_back(static_cast<double>(end) / 1e6);
    }
  }
  return seconds;
}

}  // namespace

const std::shared_ptr<prometheus::Registry>& ProcessRegistry() {
  static const auto* const kRegistry =
      new std::shared_ptr<prometheus::Registry>(std::make_shared<prometheus::Registry>());
  return *kRegistry;
}

Counter::Counter(const Series& series)
    : counter_(&prometheus::BuildCounter()
                    .Name(kNamePrefix + series.name)
                    .Help(series.help)
                    .Register(*ProcessRegistry())
                    .Add(series.labels)) {}

void Counter::Add(double amount) const { counter_->Increment(amount); }

Histogram::Histogram(const Series& series, std::chrono::microseconds least,
                     std::chrono::microseconds most)
    : histogram_(&prometheus::BuildHistogram()
                      .Name(kNamePrefix + series.name)
                      .Help(series.help)
                      .Register(*ProcessRegistry())
                      .Add(series.labels, BucketEnds(least, most))) {}

void Histogram::Observe(std::chrono::duration<double> duration) const {
  histogram_->Observe(duration.count());
}

}  // namespace tunefleet::metrics
