#pragma once

// What the OpenCL double says about its platform and its cards.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace tunefleet::doubles {

[[nodiscard]] bool IsAmd();

// Of the machine's `count` cards, those that this process is shown, in order.
[[nodiscard]] std::vector<std::size_t> VisibleGpus(std::size_t count);

// The bytes of an answer; nothing where PoCL's will do.
[[nodiscard]] std::optional<std::string> PlatformInfo(cl_platform_info name);
[[nodiscard]] std::optional<std::string> GpuInfo(std::size_t card, cl_device_info name);

template <typename Value>
[[nodiscard]] std::string BytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace tunefleet::doubles
