#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tunefleet {

// `text` up to its first NUL as clean text, trimmed, with each run of white space as one space.
[[nodiscard]] std::string TidyName(std::string_view text);

// "nvidia", "amd" or "intel" for their many spellings, else `text` in lower case.
[[nodiscard]] std::string VendorName(std::string_view text);

// 16 bytes as "8f6c1e2a-0b1c-4d5e-8f90-a1b2c3d4e5f6".
[[nodiscard]] std::string UuidText(std::span<const std::byte, 16> bytes);

// "MIG-" if the driver calls the device `model` and that names a MIG profile, else "GPU-".
[[nodiscard]] std::string GpuUuidPrefix(std::string_view model);

// Differs between machines, and is the same in all the containers of one.
[[nodiscard]] std::string MachineId();

// This machine's processor, for every backend that runs on it.
[[nodiscard]] std::string CpuName(std::int64_t cores);
[[nodiscard]] std::string CpuVendor();
[[nodiscard]] std::string CpuArchitecture();
[[nodiscard]] std::string CpuUuid();

}  // namespace tunefleet
