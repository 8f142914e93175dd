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

// "AMD Instinct MI210 gfx90a (104 CUs, ECC)", under HIP and OpenCL.
[[nodiscard]] std::string GpuName(std::string_view model, std::int64_t compute_units, bool has_ecc);

// AMD's `target` is the architecture with its features: "gfx90a:sramecc+:xnack-".
[[nodiscard]] std::string AmdArchitecture(std::string_view target);
[[nodiscard]] std::string AmdModel(std::string_view board, std::string_view target);

// A card's place on the PCI bus. AMD's OpenCL does not tell the domain, so for its cards that is 0.
struct BusAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
};

// Unlike an index, it is the same whichever cards a process is shown.
[[nodiscard]] std::string UuidOnBus(const BusAddress& address);

// For a card that comes after so many with the same `uuid`. In some cloud machines, only the domain
// tells them apart.
[[nodiscard]] std::string UuidOfTwin(const std::string& uuid, int earlier_twins);

// Differs between machines, and is the same in all the containers of one.
[[nodiscard]] std::string MachineId();

// This machine's processor, for every backend that runs on it.
[[nodiscard]] std::string CpuName(std::int64_t cores);
[[nodiscard]] std::string CpuVendor();
[[nodiscard]] std::string CpuArchitecture();
[[nodiscard]] std::string CpuUuid();

}  // namespace tunefleet
