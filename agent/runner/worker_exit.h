#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "agent/worker/protocol/progress.h"
#include "platform/system/process.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::agent {

// How a worker ended in place of answering.
struct WorkerExit {
  enum class Cause : std::uint8_t {
    kByItself,  // See `status`.
    kTimeout,   // After `waited`.
    kMemory,    // It held more than `memory_limit_bytes`.
    kGarbled,   // What came from it was not a reply.
  };

  // The trial's status, and a message that says what happened.
  [[nodiscard]] v1::Measurement Verdict() const;

  // True for a signal that operators and the system send, which is seldom a kernel's doing, and for
  // any ending while the compile cache was damaged.
  [[nodiscard]] bool FromOutside() const;

  // True if what the process ran earlier may be the cause, as with a damaged heap or a leak.
  [[nodiscard]] bool MayBeInherited() const;

  Cause cause = Cause::kByItself;
  ExitStatus status{};
  std::chrono::nanoseconds waited{};
  std::uint64_t memory_limit_bytes = 0;
  bool cache_was_damaged = false;

  // What it was doing.
  Stage stage = Stage::kOwnWork;
  std::int32_t contender = 0;
  bool ran_users_code = false;
  bool answered_before = false;
  std::string last_lines{};
};

}  // namespace tunefleet::agent
