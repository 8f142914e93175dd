#pragma once

namespace tunefleet {

// Lets this process open as many files and sockets as its hard limit allows, up to 65,536. The
// usual soft limit of 1,024 is less than a large fleet has agents.
void RaiseOpenFileLimit();

}  // namespace tunefleet
