#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "agent/worker/protocol/worker.pb.h"
#include "core/stats/series.h"
#include "platform/device/device.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::agent {

[[nodiscard]] worker::Device ToMessage(const Device& device);
[[nodiscard]] Device FromMessage(const worker::Device& message);

[[nodiscard]] inline bool IsOk(const v1::Measurement& measurement) {
  return measurement.status() == v1::TRIAL_STATUS_OK;
}

// `message` may be any bytes, of any length.
[[nodiscard]] v1::Measurement Failed(v1::TrialStatus status, std::string_view message);

// The median and samples of `series`, or bad_timing if all its runs were dropped.
[[nodiscard]] v1::Measurement Measured(const Series& series);

// How long `device` needs under load for its clocks to come up.
[[nodiscard]] inline double RampMs(const Device& device) {
  return device.kind == DeviceKind::kGpu ? 25 : 0;
}

// Whether to compare the outputs after every run, rather than only after some.
[[nodiscard]] inline bool WorthComparing(double compare_ms, double run_ms) {
  return compare_ms <= 0.07 + 0.1 * run_ms;
}

// Those runs, counted from 1: state that is kept between calls mostly goes wrong early.
inline constexpr std::uint64_t kEarlyRuns = 8;
[[nodiscard]] inline bool IsSpotCheck(std::uint64_t run) {
  return run <= kEarlyRuns || std::has_single_bit(run);
}

}  // namespace tunefleet::agent
