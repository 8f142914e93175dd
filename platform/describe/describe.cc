#include "platform/describe/describe.h"

#include "core/wire/values.h"

namespace tunefleet {

v1::Target TargetOf(const Device& device) {
  v1::Target target;
  target.set_device(device.name);
  target.set_toolkit(device.toolkit);
  target.set_architecture(device.architecture);
  target.set_backend(device.backend);
  target.set_kind(device.kind == DeviceKind::kGpu ? v1::DEVICE_KIND_GPU : v1::DEVICE_KIND_CPU);
  *target.mutable_limits() = ToProto(device.limits);
  return target;
}

v1::Device ToProto(const Device& device) {
  v1::Device described;
  *described.mutable_target() = TargetOf(device);
  described.set_uuid(device.uuid);
  described.set_driver(device.driver);
  described.mutable_languages()->Add(device.languages.begin(), device.languages.end());
  described.mutable_compilers()->Add(device.compilers.begin(), device.compilers.end());
  return described;
}

}  // namespace tunefleet
