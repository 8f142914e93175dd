#pragma once

#include <string>
#include <string_view>

// The functions that a header for several workloads brings along, in C99 that is also C++11.
namespace tunefleet::client {

// Any other name may be a parameter's macro, so our own code is written with $ in place of a long
// prefix, and this puts that in. No text of a user's may go through it.
[[nodiscard]] std::string WithOwnNames(std::string_view code);

// Distances and the choice of the nearest, as core/lookup has them.
[[nodiscard]] std::string NearestInC();

// Numbers as core/expr computes with them. A failure is a value, which all that reads it passes on.
[[nodiscard]] std::string ArithmeticInC();

}  // namespace tunefleet::client
