#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "client/display/causes.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::client {

// "compile_error with tile=4", and the cause on a second line.
[[nodiscard]] std::string FailureText(const v1::Trial& trial, std::span<const std::string> order);

// Failed trials, grouped by their status and cause. Causes that differ only in numbers are one.
class Failures {
 public:
  void Add(const v1::Trial& trial);  // Ignores one that did not fail.

  // The commonest causes, each with an example. Empty if nothing failed.
  [[nodiscard]] std::string Render(std::span<const std::string> order) const;

 private:
  struct Group {
    std::int64_t count = 0;
    v1::Trial example;
  };
  std::map<std::string, Group> groups_;
};

}  // namespace tunefleet::client
