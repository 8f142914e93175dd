#pragma once

namespace tunefleet {

// Raise it when a config that passed or failed verification might now end otherwise. Stored trials
// are then no longer reused, though they still guide searches.
inline constexpr int kCheckVersion = 3;

}  // namespace tunefleet
