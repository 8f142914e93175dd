#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "platform/device/device.h"

// The selftest's jobs, in the language of a device. Their right outputs are computed here, so that
// no device is checked against itself.
namespace tunefleet::selftest {

struct Fault {
  std::string_view name;
  std::string_view code;
  std::string_view status;  // Of its trial.
};

// By the value of the parameter `fault`.
inline constexpr std::array<Fault, 8> kFaults = {{
    {"a good config", "", "ok"},
    {"a compile error", "#error planted", "compile_error"},
    {"an output that is 1% off", "value *= 1.01f;", "wrong_result"},
    {"an element that is left out", "if (i == n - 1) return;", "wrong_result"},
    {"a write past the end", "if (i == n - 1) y[n] = value;", "wrong_result"},
    {"a write to an input", "x[i] = 0.0f;", "wrong_result"},
    {"a hang", "while (i == 0 && *(volatile GLOBAL float*)x > -1.0f) {}", "timeout"},
    {"an illegal access", "*(volatile GLOBAL float*)(unsigned long)(n / 128) = value = -1.0f;",
     "crashed"},
}};
inline constexpr int kGoodConfig = 0;
inline constexpr int kHang = 6;
inline constexpr int kIllegalAccess = 7;

inline constexpr std::int64_t kGemmSize = 32;  // Its workload `n`.

// These write a job into `folder`, and return its file. The first of `faults` is the baseline.
std::filesystem::path WriteFaultsJob(const Device& device, const std::vector<int>& faults,
                                     const std::filesystem::path& folder);
std::filesystem::path WriteGemmJob(const Device& device, const std::filesystem::path& folder);

}  // namespace tunefleet::selftest
