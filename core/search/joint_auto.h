#pragma once

#include <memory>

#include "core/search/joint_strategy.h"

namespace tunefleet {

// `auto` for several members, each of which is to get its own winner.
[[nodiscard]] std::unique_ptr<JointStrategy> MakeJointAuto(const JointSetup& setup);

}  // namespace tunefleet
