#pragma once

#include "platform/device/device.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// A job that any working device can run, which tells a broken device from a broken job.
[[nodiscard]] v1::Job ProbeJob(const Device& device);

// A lease for that job's one config.
[[nodiscard]] v1::Lease ProbeLease();

}  // namespace tunefleet::agent
