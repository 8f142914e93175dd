#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// An AMD GPU's executable: an ELF file with a note that describes its kernels. Each call throws
// DeviceError (kMachine) if the file is damaged.
class CodeObject {
 public:
  explicit CodeObject(std::string_view file) : file_(file) {}  // It outlives this.

  // All but `entry`. Of a parameter it tells the size, and whether it is a pointer. Nothing if
  // `symbol` is no kernel.
  [[nodiscard]] std::optional<KernelInfo> Kernel(const std::string& symbol) const;

  // What an initialised variable holds. Empty if there is none.
  [[nodiscard]] std::string_view Variable(std::string_view symbol) const;

 private:
  std::string_view file_;
};

}  // namespace tunefleet::agent
