#pragma once

namespace tunefleet::agent {

// Answers the runner's requests, and ends the process when the runner hangs up.
[[noreturn]] void Serve();

}  // namespace tunefleet::agent
