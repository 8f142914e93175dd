#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "platform/device/limits.h"
#include "platform/device/naming.h"
#include "platform/device/opencl_api.h"
#include "platform/system/host.h"

// After opencl_api.h, which chooses the version.
#include <CL/cl_ext.h>
#include "platform/device/finder.h"

namespace tunefleet {
namespace {

// Asks about one device. What its driver does not know is zero or empty.
class OpenClDeviceQuery {
 public:
  explicit OpenClDeviceQuery(cl_device_id id) : id_(id) {}

  template <typename Number>
  [[nodiscard]] Number Get(cl_device_info name) const {
    return OpenClNumber<Number>(OpenCl().clGetDeviceInfo, id_, name);
  }
  template <typename Number>
  [[nodiscard]] std::int64_t Integer(cl_device_info name) const {
    return static_cast<std::int64_t>(Get<Number>(name));
  }
  [[nodiscard]] std::string Text(cl_device_info name) const {
    return TidyName(OpenClText(OpenCl().clGetDeviceInfo, id_, name));
  }
  [[nodiscard]] std::string PlatformText(cl_platform_info name) const {
    return TidyName(
        OpenClText(OpenCl().clGetPlatformInfo, Get<cl_platform_id>(CL_DEVICE_PLATFORM), name));
  }
  [[nodiscard]] bool Has(std::string_view extension) const {
    return OpenClText(OpenCl().clGetDeviceInfo, id_, CL_DEVICE_EXTENSIONS).find(extension) !=
           std::string::npos;
  }

 private:
  cl_device_id id_;
};

DeviceLimits OpenClLimits(const OpenClDeviceQuery& query) {
  DeviceLimits limits;
  limits.max_threads = query.Integer<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  // A device may have more than three dimensions, and then refuses a shorter array.
  const auto sizes = query.Get<std::array<std::size_t, 16>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  std::copy_n(sizes.begin(), limits.max_block.size(), limits.max_block.begin());
  limits.max_shared_bytes = query.Integer<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
  limits.max_constant_bytes = query.Integer<cl_ulong>(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  limits.compute_units = query.Integer<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  limits.memory_bytes = query.Integer<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  limits.max_buffer_bytes = query.Integer<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  limits.l2_bytes = query.Integer<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  if (query.Has("cl_nv_device_attribute_query")) {
    limits.warp_size = query.Integer<cl_uint>(CL_DEVICE_WARP_SIZE_NV);
    limits.max_registers = query.Integer<cl_uint>(CL_DEVICE_REGISTERS_PER_BLOCK_NV);
    limits.compute_capability = 10 * query.Integer<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                                query.Integer<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  } else if (query.Has("cl_amd_device_attribute_query")) {
    limits.warp_size =
        std::max<std::int64_t>(1, query.Integer<cl_uint>(CL_DEVICE_WAVEFRONT_WIDTH_AMD));
    // To the standard question, AMD answers with the size that it prefers.
    limits.max_threads =
        std::max(limits.max_threads, query.Integer<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD));
  }
  return limits;
}

// The answer to CL_DEVICE_TOPOLOGY_AMD, which Khronos's headers do not declare.
struct AmdTopology {
  static constexpr cl_uint kPcie = 1;

  cl_uint type;
  std::array<cl_uchar, 17> unused;
  cl_uchar bus;
  cl_uchar device;
  cl_uchar function;
};

std::optional<BusAddress> OpenClBusAddress(const OpenClDeviceQuery& query) {
  if (query.Has("cl_khr_pci_bus_info")) {
    const auto pci = query.Get<cl_device_pci_bus_info_khr>(CL_DEVICE_PCI_BUS_INFO_KHR);
    return BusAddress{pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function};
  }
  if (!query.Has("cl_amd_device_attribute_query")) return std::nullopt;
  const auto topology = query.Get<AmdTopology>(CL_DEVICE_TOPOLOGY_AMD);
  if (topology.type != AmdTopology::kPcie) return std::nullopt;
  return BusAddress{0, topology.bus, topology.device, topology.function};
}

std::string OpenClGpuUuid(const OpenClDeviceQuery& query, const Device& device) {
  const std::optional<BusAddress> pci = OpenClBusAddress(query);
  // As under HIP, whatever else this driver can tell.
  if (pci && device.vendor == "amd") return UuidOnBus({0, pci->bus, pci->device, pci->function});
  using Uuid = std::array<std::byte, CL_UUID_SIZE_KHR>;
  if (query.Has("cl_khr_device_uuid")) {
    const Uuid uuid = query.Get<Uuid>(CL_DEVICE_UUID_KHR);
    if (uuid != Uuid{}) return GpuUuidPrefix(query.Text(CL_DEVICE_NAME)) + UuidText(uuid);
  }
  return pci ? UuidOnBus(*pci) : fmt::format("GPU-{}-{}", MachineId(), device.index);
}

void NameOpenClGpu(const OpenClDeviceQuery& query, const DeviceLimits& limits, Device& device) {
  std::string model = query.Text(CL_DEVICE_NAME);
  device.architecture = model;
  if (limits.compute_capability > 0) {
    device.architecture = fmt::format("sm_{}", limits.compute_capability);
  } else if (query.Has("cl_amd_device_attribute_query")) {
    device.architecture = AmdArchitecture(model);
    model = AmdModel(query.Text(CL_DEVICE_BOARD_NAME_AMD), model);
  }
  device.name = GpuName(model, limits.compute_units,
                        query.Get<cl_bool>(CL_DEVICE_ERROR_CORRECTION_SUPPORT) != CL_FALSE);
  device.kind = DeviceKind::kGpu;
  device.vendor = VendorName(query.Text(CL_DEVICE_VENDOR));
  device.uuid = OpenClGpuUuid(query, device);
}

void NameOpenClCpu(const DeviceLimits& limits, Device& device) {
  // A runtime may count cores that this process cannot use.
  device.name = CpuName(std::min<std::int64_t>(limits.compute_units, UsableCores()));
  device.architecture = CpuArchitecture();
  device.vendor = CpuVendor();
  device.uuid = CpuUuid();
}

std::string OpenClToolkit(const OpenClDeviceQuery& query) {
  std::string platform = query.PlatformText(CL_PLATFORM_NAME);
  if (platform == "Portable Computing Language") {
    platform = "pocl";
  } else if (platform == "NVIDIA CUDA" || platform == "AMD Accelerated Parallel Processing") {
    platform = VendorName(platform) + " opencl";
  }
  return platform + " " + query.Text(CL_DRIVER_VERSION);
}

// The GPUs and CPUs for which OpenCL can compile.
std::vector<Device> FindOpenClDevices() {
  std::vector<Device> devices;
  std::map<std::pair<std::string, std::string>, int> seen;
  const std::vector<cl_device_id> ids = OpenClDeviceIds();
  for (int index = 0; index < std::ssize(ids); ++index) {
    const OpenClDeviceQuery query(ids[index]);
    const auto type = query.Get<cl_device_type>(CL_DEVICE_TYPE);
    if ((type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == 0 ||
        query.Get<cl_bool>(CL_DEVICE_AVAILABLE) == CL_FALSE ||
        query.Get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
      continue;
    }
    const DeviceLimits limits = OpenClLimits(query);
    Device& device = devices.emplace_back();
    device.backend = "opencl";
    device.index = index;
    device.toolkit = OpenClToolkit(query);
    device.driver = query.Text(CL_DRIVER_VERSION) + "; " + query.PlatformText(CL_PLATFORM_VERSION);
    device.languages = {"opencl"};
    device.limits = limits.ToValues();
    // A simulator claims to be every type, and runs on the CPU.
    if ((type & CL_DEVICE_TYPE_CPU) != 0) {
      NameOpenClCpu(limits, device);
    } else {
      NameOpenClGpu(query, limits, device);
      device.uuid = UuidOfTwin(device.uuid, seen[{device.toolkit, device.uuid}]++);
    }
  }
  if (devices.empty()) throw Error(Error::Code::kNotFound, "no OpenCL driver offers a device");
  return devices;
}

}  // namespace

DeviceFinder OpenClFinder() {
  return {.find = FindOpenClDevices,
          .remedy =
              "install the ICD loader (ocl-icd-libopencl1) and the GPU vendor's OpenCL driver, or "
              "pocl-opencl-icd for the CPU"};
}

}  // namespace tunefleet
