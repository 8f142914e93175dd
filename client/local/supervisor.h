#pragma once

#include <cstdint>

#include "client/local/run_folder.h"

namespace tunefleet::client {

// Runs a server and an agent on the folder's home, and starts either again if it dies. Returns,
// with both gone, on SIGTERM or once the server has been idle for `idle_exit_s` (0: never). Throws
// Error, with the end of its log, if one of them cannot start. Neither outlives this process.
//
// Standard input must be the held RunFolder::supervisor_lock(), as LocalServer hands it over.
void Supervise(const RunFolder& folder, std::int64_t idle_exit_s);

}  // namespace tunefleet::client
