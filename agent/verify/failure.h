#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::agent {

// Ends a trial with a status. It never leaves the worker.
class Failure : public std::runtime_error {
 public:
  enum class Trait : std::uint8_t {
    kNone,
    kDisagrees,  // See Measurement.disagrees.
    kDamaging,   // The process cannot be trusted with another config.
  };

  Failure(v1::TrialStatus status, const std::string& message, Trait trait = Trait::kNone)
      : std::runtime_error(message), status_(status), trait_(trait) {}

  [[nodiscard]] v1::TrialStatus status() const { return status_; }
  [[nodiscard]] Trait trait() const { return trait_; }

  std::map<std::string, double> metrics;  // For the trial's measurement.

 private:
  v1::TrialStatus status_;
  Trait trait_;
};

[[nodiscard]] inline Failure WrongResult(const std::string& message,
                                         Failure::Trait trait = Failure::Trait::kNone) {
  return {v1::TRIAL_STATUS_WRONG_RESULT, message, trait};
}

}  // namespace tunefleet::agent
