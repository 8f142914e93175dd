#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace tunefleet {

// The one way in which code here reports a failure. The RPC layer turns it into a gRPC status,
// and each program's main into an exit status. A config that misbehaves is not an Error: it is a
// trial with a status.
class Error : public std::runtime_error {
 public:
  enum class Code {
    kInvalidArgument,     // Bad input, also input that is past a limit.
    kNotFound,            // No such job, best or blob.
    kFailedPrecondition,  // Good input that cannot be acted on as things stand.
    kUnavailable,         // The server or the database is away; trying again may help.
    kUnauthenticated,
    kPermissionDenied,
    kCancelled,
    kInternal,  // The machine failed us, or a bug.
  };

  // `message` gives the cause and, where possible, what to do. `field` is the place in a job that
  // is at fault, in the job file's keys: "constraints[1]", "arguments[0].size", "parameters.tile".
  Error(Code code, const std::string& message, std::string field = {})
      : std::runtime_error(message), code_(code), field_(std::move(field)) {}

  [[nodiscard]] Code code() const { return code_; }
  [[nodiscard]] const std::string& field() const { return field_; }

 private:
  Code code_;
  std::string field_;
};

[[nodiscard]] inline Error BadInput(const std::string& message, std::string field = {}) {
  return {Error::Code::kInvalidArgument, message, std::move(field)};
}

}  // namespace tunefleet
