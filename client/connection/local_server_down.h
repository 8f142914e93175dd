#pragma once

#include <string>

#include "core/base/error.h"

namespace tunefleet::client {

// The local server cannot start, was stopped on purpose, or is of an older release. Waiting will
// not help.
class LocalServerDown : public Error {
 public:
  explicit LocalServerDown(const std::string& message) : Error(Code::kUnavailable, message) {}
};

}  // namespace tunefleet::client
