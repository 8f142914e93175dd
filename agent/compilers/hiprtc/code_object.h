#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/backends/kernel.h"
#include "agent/inputs/elf_file.h"

namespace tunefleet::agent {

// An AMD GPU's executable: an ELF file with a note that describes its kernels.
class CodeObject {
 public:
  explicit CodeObject(std::string_view file) : file_(ElfFile::Of(file)) {}

  // All but `entry`. Of a parameter it tells the size, and whether it is a pointer. Nothing if
  // `symbol` is no kernel. Throws DeviceError (kMachine) if the file is damaged.
  [[nodiscard]] std::optional<KernelInfo> Kernel(const std::string& symbol) const;

  // What an initialised variable holds. Empty if there is none.
  [[nodiscard]] std::string Variable(std::string_view symbol) const;

 private:
  ElfFile file_;
};

}  // namespace tunefleet::agent
