#pragma once

#include "platform/system/isolation.h"

namespace tunefleet {

// Moves this process to a mount namespace that holds only what `isolation` leaves it, under the
// same names, and a /proc, /tmp and /dev/shm of its own. It must be in a user namespace and a PID
// namespace of its own. `spare_folder` is any folder, and stays as it is. Throws Error.
void EnterPrivateRoot(const Isolation& isolation, const std::filesystem::path& spare_folder);

}  // namespace tunefleet
