#pragma once

#include "client/recordings/recording.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::client {

// A recorded trial as a server lists it once it is imported. A failure of no known kind, and a
// config that was never run, are launch errors. What the recording does not name is "unknown
// device" and "unknown toolkit".
[[nodiscard]] v1::Trial ToTrial(const Recording& recording, const RecordedTrial& trial);

}  // namespace tunefleet::client
