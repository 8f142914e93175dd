#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "client/display/json.h"
#include "platform/device/device.h"

namespace tunefleet::selftest {

struct Check {
  std::string name;
  bool ok = false;
  std::string detail{};  // What was seen, or what is wrong.
  std::chrono::duration<double> time{};
};

struct TestedDevice {
  Device device;
  std::vector<Check> checks{};

  // With MIG, CUDA shows it only to a process whose CUDA_VISIBLE_DEVICES names it, as device 0.
  bool is_shown_alone = false;

  std::string nvcc{};  // The toolkit under which the card is offered once more, if any.
  std::vector<std::string> tritons{};  // Likewise.
};

struct AbsentBackend {
  MissingBackend missing;
  bool is_fault = false;  // Its hardware or driver is there, and cannot be used.
};

struct Findings {
  // A device was tested, and nothing failed.
  [[nodiscard]] bool ok() const;

  std::vector<std::pair<std::string, std::string>> machine;
  std::vector<TestedDevice> devices;
  std::vector<AbsentBackend> absent;
  std::chrono::duration<double> time{};
};

// "cuda:0".
[[nodiscard]] std::string LabelOf(const Device& device);

// What a process needs in order to see it.
[[nodiscard]] std::map<std::string, std::string> VariablesFor(const TestedDevice& tested);

[[nodiscard]] std::string FindingsText(const Findings& findings);
[[nodiscard]] client::Json FindingsJson(const Findings& findings);

}  // namespace tunefleet::selftest
