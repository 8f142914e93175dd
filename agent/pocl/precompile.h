#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "platform/device/device.h"
#include "platform/system/process.h"

namespace tunefleet::agent {

struct LaunchShape {
  std::string entry;
  std::array<std::uint64_t, 3> grid;
  std::array<std::uint64_t, 3> block;
};

// PoCL does most of its compiling at the first launch of each shape of block. This has it done
// ahead, into PoCL's cache, by a tunefleet-precompile that it keeps for as long as that is of use.
class Precompiler {
 public:
  explicit Precompiler(Device device) : device_(std::move(device)) {}

  // For a source that has been built in `folder`. If this fails, the first launch merely takes
  // longer.
  void CompileShapes(const std::string& folder, const std::string& source,
                     const std::string& options, std::span<const LaunchShape> shapes);

 private:
  void Start();
  void Ask(std::string_view question);

  Device device_;
  Fd channel_;
  std::optional<Process> process_;
};

}  // namespace tunefleet::agent
