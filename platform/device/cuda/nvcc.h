#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "platform/system/process.h"

namespace tunefleet {

struct Nvcc {
  // How to run it with `arguments`, and no options from the environment.
  [[nodiscard]] ProcessOptions Command(const std::vector<std::string>& arguments) const;

  std::string program;
  std::string toolkit{};  // "nvcc 13.0".
  int major = 0;
  std::vector<std::int64_t> architectures{};  // 80 for sm_80.
};

// Those that work, with their host compiler: in CUDA_HOME or CUDA_PATH, on PATH, and in
// /usr/local/cuda, in that order. They are looked for once in a process. Thread-safe.
[[nodiscard]] const std::vector<Nvcc>& FindNvccs();

}  // namespace tunefleet
