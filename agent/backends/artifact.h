#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// What a compile process hands to a timing process. It is kept only in caches, so the encoding may
// change from one release to the next: an older artifact is then not intact.
struct Artifact {
  std::string toolkit;
  std::vector<KernelInfo> kernels{};
  std::string code{};     // A cubin, a program binary, a shared library, or source.
  std::string options{};  // OpenCL builds again when it loads.

  // CUDA: each symbol's name in the cubin. OpenCL source: each header's text, by its path.
  std::map<std::string, std::string> table{};

  [[nodiscard]] std::string Encode() const;

  // Throws DeviceError (kMachine) unless `bytes` are intact and were made by `toolkit`.
  [[nodiscard]] static Artifact Decode(std::string_view bytes, std::string_view toolkit);
};

}  // namespace tunefleet::agent
