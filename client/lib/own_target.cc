#include "client/lib/own_target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "client/lib/own_devices.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/language/language.h"
#include "core/wire/values.h"
#include "platform/describe/describe.h"
#include "platform/device/opencl_api.h"

namespace tunefleet::library {
namespace {

int IndexOfOpenClDevice(void* device) {
  const std::vector<cl_device_id> ids = OpenClDeviceIds();
  const auto found = std::ranges::find(ids, static_cast<cl_device_id>(device));
  if (found == ids.end()) throw BadInput("opencl_device is not one of the platforms' own devices");
  return static_cast<int>(found - ids.begin());
}

std::optional<Device> PickDevice(std::vector<Device> devices, int index,
                                 const TargetChoice& choice) {
  std::erase_if(devices, [&](const Device& device) { return index >= 0 && device.index != index; });
  const auto named = std::ranges::find_if(devices, [&](const Device& device) {
    return device.toolkit == choice.toolkit || device.name == choice.device;
  });
  if (named != devices.end()) return *named;
  return devices.empty() ? std::nullopt : std::optional(devices.front());
}

// The version of choice.compiler that built the program, or the node's if it is a JIT. Otherwise
// the device's own toolkit stands: that a node has nvcc does not mean that the program uses it.
std::string ToolkitFor(const TargetChoice& choice, const Device& device,
                       std::chrono::milliseconds deadline) {
  if (OtherCompilerOf(choice.built_with) == choice.compiler) return choice.built_with;
  if (!LanguageNamed(choice.compiler).is_jit) return device.toolkit;
  for (const Device& other :
       DevicesOf(device.backend, /*has_started=*/false, deadline, client::DevicesFor::kTuning)
           .devices) {
    if (other.name == device.name && OtherCompilerOf(other.toolkit) == choice.compiler)
      return other.toolkit;
  }
  return device.toolkit;
}

v1::Target Renamed(v1::Target target, const TargetChoice& choice) {
  if (!choice.device.empty() && choice.device != target.device()) {
    // What was discovered describes another device.
    target.set_device(choice.device);
    target.clear_architecture();
    target.clear_limits();
  }
  if (!choice.toolkit.empty()) target.set_toolkit(choice.toolkit);
  if (!choice.architecture.empty()) target.set_architecture(choice.architecture);
  for (const auto& [name, value] : choice.limits) (*target.mutable_limits())[name] = ToProto(value);
  return target;
}

}  // namespace

v1::Target OwnTarget(const TargetChoice& choice, std::chrono::milliseconds deadline) {
  RequireSoundValues(choice.limits, "limit");
  if (!IsCleanText(choice.device + ' ' + choice.toolkit + ' ' + choice.built_with + ' ' +
                   choice.architecture)) {
    throw BadInput("the device, toolkit and architecture must be UTF-8");
  }
  if (!choice.device.empty() && !choice.toolkit.empty()) return Renamed({}, choice);

  const bool has_handle = choice.opencl_device != nullptr;
  const std::string wanted = has_handle ? "opencl" : choice.backend;
  const std::vector<std::string> backends = BackendNames();
  if (!wanted.empty() && std::ranges::count(backends, wanted) == 0) {
    throw BadInput(
        fmt::format("backend \"{}\" is not one of {}", wanted, fmt::join(backends, ", ")));
  }
  const int index = has_handle ? IndexOfOpenClDevice(choice.opencl_device) : choice.device_index;
  std::string reason;
  for (const std::string& backend : backends) {
    if (!wanted.empty() && backend != wanted) continue;
    const DriverUse use = OwnDriverUse(backend);
    const int meant = index < 0 && choice.device.empty() ? use.current_device.value_or(-1) : index;
    const Discovery found = DevicesOf(backend, has_handle || use.is_started, deadline);
    if (std::optional<Device> device = PickDevice(found.devices, meant, choice)) {
      if (!choice.compiler.empty()) device->toolkit = ToolkitFor(choice, *device, deadline);
      return Renamed(TargetOf(*device), choice);
    }
    if (!wanted.empty() && !found.missing.empty()) reason = ": " + found.missing.front().reason;
  }
  throw Error(Error::Code::kNotFound,
              fmt::format("this machine has no {}device{}{}", wanted.empty() ? "" : wanted + " ",
                          index < 0 ? "" : fmt::format(" {}", index), reason));
}

}  // namespace tunefleet::library
