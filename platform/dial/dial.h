#pragma once

#include <vector>

#include "platform/address/address.h"
#include "platform/system/fd.h"

namespace tunefleet {

// A connected socket that does not block. Throws Error (kUnavailable) with the bare cause, by the
// deadline at the latest, also if it is the name server that does not answer.
[[nodiscard]] Fd Dial(const ServerAddress& address, Deadline deadline);

// One name may stand for several servers, and one that accepts a connection may still not serve.
// This gives `address` once for each of its numeric addresses, with that one first in its `ips`.
// Throws as Dial does.
[[nodiscard]] std::vector<ServerAddress> RoutesTo(const ServerAddress& address, Deadline deadline);

// Waits for poll()'s `events`. Throws TimedOut() at the deadline.
void AwaitSocket(const Fd& socket, short events, Deadline deadline);

[[nodiscard]] inline Error TimedOut() {
  return {Error::Code::kUnavailable, "it did not answer in time"};
}

// kUnavailable, in the system's words.
[[nodiscard]] Error SocketFailure(int error_number = errno);

}  // namespace tunefleet
