#include "agent/runner/time_limits.h"

#include <algorithm>

#include "core/job/limits.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

using std::chrono::nanoseconds;
using std::chrono::seconds;

constexpr int kTimeoutFactor = 50;
constexpr nanoseconds kShortestTimeout = seconds(3);
constexpr nanoseconds kBaselineTimeout = seconds(60);
constexpr nanoseconds kReferenceTimeout = seconds(600);
constexpr nanoseconds kCompileTimeout = seconds(60);
constexpr nanoseconds kShortestHostLoadTimeout = seconds(5);
constexpr nanoseconds kOwnWorkTimeout = seconds(60);

nanoseconds TimesTheFactor(std::chrono::duration<double, std::milli> time) {
  return std::chrono::duration_cast<nanoseconds>(
      std::min<decltype(time)>(kTimeoutFactor * time, kMaxDuration));
}

}  // namespace

TimeLimits TimeLimits::Of(const v1::Measure& measure, const Device& device,
                          std::optional<double> baseline_ms) {
  TimeLimits limits{.compile = kCompileTimeout, .launch = kBaselineTimeout};
  if (measure.has_compile_timeout()) limits.compile = FromProto(measure.compile_timeout());
  if (measure.has_timeout()) {
    limits.launch = FromProto(measure.timeout());
  } else if (baseline_ms) {
    limits.launch = std::max(
        kShortestTimeout, TimesTheFactor(std::chrono::duration<double, std::milli>(*baseline_ms)));
  }
  // Loading host code runs its constructors; a driver may compile again when it loads.
  limits.load = device.is_host() ? std::max(limits.launch, kShortestHostLoadTimeout)
                                 : std::max(limits.compile, kCompileTimeout);
  return limits;
}

TimeLimits TimeLimits::OfReference(const v1::Measure& measure, const Device& device) {
  TimeLimits limits = Of(measure, device);
  limits.launch = measure.has_timeout() ? TimesTheFactor(limits.launch) : kReferenceTimeout;
  return limits;
}

nanoseconds TimeLimits::For(Stage stage, std::uint64_t buffer_bytes) const {
  switch (stage) {
    case Stage::kCompiling:
      return compile;
    case Stage::kLoading:
    case Stage::kUnloading:
      return load;
    case Stage::kRunning:
      return launch;
    default:
      return kOwnWorkTimeout + seconds(std::min<std::uint64_t>(buffer_bytes >> 20, 1 << 20));
  }
}

}  // namespace tunefleet::agent
