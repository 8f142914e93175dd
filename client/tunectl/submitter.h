#pragma once

#include <string>

namespace tunefleet::client {

// "user@host", which a server shows with a job unless the caller has a token.
[[nodiscard]] std::string SubmitterName();

}  // namespace tunefleet::client
