#pragma once

#include <string>
#include <string_view>

#include "platform/system/host.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {

// Workers whose GPUs are those of tests/doubles, all on one node.
class OnDoubles : public testing::Test {
 protected:
  OnDoubles() {
    options_.lock_dir = node_.path();
    Steer("NODE", node_.path());
  }

  // Sets TUNEFLEET_DOUBLE_`name`.
  void Steer(const std::string& name, const std::string& value) {
    options_.environment["TUNEFLEET_DOUBLE_" + name] = value;
  }

  // Two cards of "amd" or "nvidia".
  void UseOpenClGpus(const std::string& vendor) {
    options_.environment["OPENCL_LAYERS"] = TUNEFLEET_OPENCL_DOUBLE;
    options_.environment["POCL_DEVICES"] = "basic basic";
    Steer("OPENCL", vendor);
    Steer("CARDS", "a100,a100");
  }

  TempDir node_;
  WorkerOptions options_;
};

// With CUDA kernels from the real NVRTC.
class Gpu : public OnDoubles {
 protected:
  void SetUp() override {
    if (std::string_view(TUNEFLEET_DOUBLES_DIR).empty()) GTEST_SKIP() << "no CUDA toolkit";
    options_.environment["LD_LIBRARY_PATH"] = TUNEFLEET_DOUBLES_DIR;
    if (const auto path = GetEnv("LD_LIBRARY_PATH")) {
      options_.environment["LD_LIBRARY_PATH"] += ":" + *path;
    }
    options_.environment["TUNEFLEET_CUDA_LINEINFO"] =
        "1";  // The double runs the PTX that it keeps.
  }
};

}  // namespace tunefleet::agent
