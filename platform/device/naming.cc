#include "platform/device/naming.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <cctype>
#include <fstream>
#include <sstream>

#include "core/base/text.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMaxNameBytes = 200;

// The first processor's value for `key`; empty if there is none.
std::string CpuInfo(std::string_view key) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos && TidyName(line.substr(0, colon)) == key) {
      return TidyName(line.substr(colon + 1));
    }
  }
  return {};
}

std::string CpuModel() {
  if (std::string model = CpuInfo("model name"); !model.empty()) return model;
  // Arm's kernels give numbers only.
  return TidyName(fmt::format("{} CPU {} {}", CpuArchitecture(), CpuInfo("CPU implementer"),
                              CpuInfo("CPU part")));
}

}  // namespace

std::string TidyName(std::string_view text) {
  std::istringstream words(CleanText(text.substr(0, text.find('\0')), kMaxNameBytes));
  std::string tidy;
  for (std::string word; words >> word;) tidy += (tidy.empty() ? "" : " ") + word;
  return tidy;
}

std::string VendorName(std::string_view text) {
  std::string name = TidyName(text);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name.starts_with("advanced micro")) return "amd";
  for (const char* known : {"nvidia", "intel", "amd"}) {
    if (name.find(known) != std::string::npos) return known;
  }
  return name;
}

std::string UuidText(std::span<const std::byte, 16> bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", std::to_integer<int>(bytes[i]));
  }
  return text;
}

std::string GpuUuidPrefix(std::string_view model) {
  return model.find(" MIG ") == std::string_view::npos ? "GPU-" : "MIG-";
}

std::string GpuName(std::string_view model, std::int64_t compute_units, bool has_ecc) {
  return fmt::format("{} ({} CUs{})", model, compute_units, has_ecc ? ", ECC" : "");
}

std::string AmdArchitecture(std::string_view target) {
  return std::string(target.substr(0, target.find(':')));
}

std::string AmdModel(std::string_view board, std::string_view target) {
  return board.empty() ? std::string(target) : fmt::format("{} {}", board, AmdArchitecture(target));
}

std::string UuidOnBus(const BusAddress& address) {
  return fmt::format("GPU-{}-{:04x}.{:02x}.{:02x}.{:x}", MachineId(), address.domain, address.bus,
                     address.device, address.function);
}

std::string UuidOfTwin(const std::string& uuid, int earlier_twins) {
  return earlier_twins == 0 ? uuid : fmt::format("{}-{}", uuid, earlier_twins);
}

std::string MachineId() {
  // Unlike /etc/machine-id, this is not copied along with a disk image.
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? HostName() : id;
}

std::string CpuName(std::int64_t cores) {
  return fmt::format("{} ({} core{})", CpuModel(), cores, cores == 1 ? "" : "s");
}

std::string CpuVendor() {
  const std::string vendor = VendorName(CpuInfo("vendor_id"));
  return vendor.empty() ? "unknown" : vendor;
}

std::string CpuArchitecture() {
  utsname system{};
  uname(&system);
  return system.machine;
}

std::string CpuUuid() { return "CPU-" + MachineId(); }

}  // namespace tunefleet
