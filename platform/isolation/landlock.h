#pragma once

#include "platform/system/isolation.h"

namespace tunefleet {

// The version of Landlock that the kernel offers to this process; 0 if none.
[[nodiscard]] int LandlockVersion();

// The versions that first let files be moved between folders (Linux 5.19), that first stop
// signals (Linux 6.12), and that first stop connections to unix sockets in folders (Linux 7.1).
inline constexpr int kLandlockMovesFiles = 2;
inline constexpr int kLandlockStopsSignals = 6;
inline constexpr int kLandlockStopsConnections = 9;

// Holds the calling thread, and all that it starts, to `rules`. They cannot trace other processes
// or read their memory or environment; nor, as far as the version goes, signal them or connect to
// their unix sockets. The thread must have given up new privileges. Throws Error.
void RestrictWithLandlock(const FileRules& rules);

}  // namespace tunefleet
