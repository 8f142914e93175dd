#include "agent/command/device_environment.h"

#include <algorithm>
#include <sstream>

namespace tunefleet::agent {
namespace {

// The card's number among those that ROCR_VISIBLE_DEVICES leaves, which programs inherit. HIP's and
// OpenCL's variables both count within those, and may have narrowed our own view further.
std::string AmdOrdinal(const Device& device, const std::vector<Device>& all_devices,
                       const Confinement& confinement) {
  std::size_t place = device.index;
  std::string narrowed = confinement.Variable("HIP_VISIBLE_DEVICES").value_or("");
  if (narrowed.empty()) narrowed = confinement.Variable("CUDA_VISIBLE_DEVICES").value_or("");
  if (device.backend != "hip") {  // OpenCL's index counts the devices of all its drivers.
    place = std::ranges::count_if(all_devices, [&](const Device& other) {
      return other.kind == device.kind && other.toolkit == device.toolkit &&
             other.index < device.index;
    });
    narrowed = confinement.Variable("GPU_DEVICE_ORDINAL").value_or("");
  }
  std::vector<std::string> shown;
  std::istringstream list(narrowed);
  for (std::string entry; std::getline(list, entry, ',');) {
    if (std::ranges::count(shown, entry) == 0) shown.push_back(entry);
  }
  return place < shown.size() ? shown[place] : std::to_string(place);
}

}  // namespace

std::map<std::string, std::string> DeviceEnvironment(const Device& device,
                                                     const std::vector<Device>& all_devices,
                                                     const Confinement& confinement) {
  const bool is_gpu = device.kind == DeviceKind::kGpu;
  std::map<std::string, std::string> variables = {
      {"TUNEFLEET_DEVICE_UUID", device.uuid},
      {"TUNEFLEET_DEVICE_ARCHITECTURE", device.architecture},
      {"CUDA_VISIBLE_DEVICES", is_gpu && device.vendor == "nvidia" ? device.uuid : ""}};
  if (is_gpu && device.vendor == "amd") {
    const std::string ordinal = AmdOrdinal(device, all_devices, confinement);
    variables["GPU_DEVICE_ORDINAL"] = variables["HIP_VISIBLE_DEVICES"] = ordinal;
    // HIP prefers its own variable, but some frameworks want both to agree.
    if (std::ranges::count(all_devices, "nvidia", &Device::vendor) == 0) {
      variables["CUDA_VISIBLE_DEVICES"] = ordinal;
    }
  }
  return variables;
}

}  // namespace tunefleet::agent
