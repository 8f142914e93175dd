#pragma once

#include <string>
#include <string_view>

namespace tunefleet {

// How a trial falls short of one of a job's `require` conditions.
struct Breach {
  // `breaks "shared_bytes <= 8192" with shared_bytes=16384`, to follow the config.
  std::string text;
  // Above 0 and at most 1. The smaller it is, the nearer the trial came.
  double distance = 1;
  // A metric that the condition reads and the trial lacks. Mostly empty.
  std::string unrecorded{};
};

// In a job's lists of trials and finals, it starts the message of a measurement with a breach.
inline constexpr std::string_view kCannotWin = "cannot win: it ";

}  // namespace tunefleet
