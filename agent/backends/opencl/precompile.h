#pragma once

#include <optional>
#include <string>

#include "agent/backends/backend.h"
#include "platform/system/process.h"

namespace tunefleet::agent {

// PoCL does most of its compiling at the first launch of each shape of block. This has it done
// ahead, into PoCL's cache, by a tunefleet-precompile that it keeps for as long as that is of use.
class Precompiler {
 public:
  explicit Precompiler(Device device) : device_(std::move(device)) {}

  // For a request that has been built with `options`. If this fails, the first launch merely takes
  // longer.
  void CompileShapes(const CompileRequest& request, const std::string& options);

 private:
  void Start();
  void Ask(std::string_view question);

  Device device_;
  Fd channel_;
  std::optional<Process> process_;
};

}  // namespace tunefleet::agent
