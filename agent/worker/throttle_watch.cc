#include "agent/worker/throttle_watch.h"

#include <algorithm>
#include <cmath>
#include <thread>

namespace tunefleet::agent {
namespace {

// These four are NVBench's.
constexpr double kDipBelow = 0.75;
constexpr Milliseconds kFirstPause{50};
constexpr int kPausesOfFirstLength = 3;
constexpr double kPauseGrowth = 2.5;

// For one config. A card that needs more will not recover.
constexpr Milliseconds kAllPauses{600};

// A lower clock starts to count as the new level after so much work, or so many runs.
constexpr Milliseconds kLongestDip{20};
constexpr int kMostRunsInADip = 128;

}  // namespace

ThrottleWatch::ThrottleWatch(Sensors* sensors, std::optional<double> locked_mhz)
    : sensors_(sensors) {
  if (sensors != nullptr) full_mhz_ = locked_mhz.value_or(sensors->DefaultSmClockMhz().value_or(0));
}

bool ThrottleWatch::Dipped(Milliseconds time) {
  const std::optional<double> mhz = sensors_ == nullptr ? std::nullopt : sensors_->SmClockMhz();
  if (!mhz) return false;
  const bool below_recent = *mhz < kDipBelow * std::ranges::max(recent_mhz_);
  const bool low = below_recent || *mhz < kDipBelow * full_mhz_;
  cause_ = low ? sensors_->ClockSlowdown().value_or(Slowdown::kPowerCap) : Slowdown::kNone;
  const bool dipped = cause_ == Slowdown::kBrake || (below_recent && cause_ != Slowdown::kNone);
  dips_in_a_row_ = dipped ? dips_in_a_row_ + 1 : 0;
  time_in_dip_ = dipped ? time_in_dip_ + time : Milliseconds(0);
  if (!dipped || time_in_dip_ >= kLongestDip || dips_in_a_row_ >= kMostRunsInADip) {
    recent_mhz_[readings_++ % recent_mhz_.size()] = *mhz;
  }
  return dipped;
}

Milliseconds ThrottleWatch::Pause() {
  // A rest would only keep a power cap from settling, and so time the config in bursts.
  if (dips_in_a_row_ == 0 || cause_ == Slowdown::kPowerCap) return {};
  const double growth = std::pow(kPauseGrowth, std::max(dips_in_a_row_ - kPausesOfFirstLength, 0));
  const Milliseconds pause = std::min(kFirstPause * growth, kAllPauses - paused_);
  std::this_thread::sleep_for(pause);
  paused_ += pause;
  return pause;
}

}  // namespace tunefleet::agent
