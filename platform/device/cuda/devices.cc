#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/base/error.h"
#include "platform/device/cuda/cards.h"
#include "platform/device/cuda/driver_api.h"
#include "platform/device/cuda/nvcc.h"
#include "platform/device/cuda/nvrtc_api.h"
#include "platform/device/finder.h"
#include "platform/device/limits.h"
#include "platform/device/naming.h"

namespace tunefleet {
namespace {

void CheckQuery(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  throw Error(Error::Code::kNotFound,
              "the CUDA driver cannot describe a card: " + CudaDriver().describe(result));
}

int CardAttribute(CUdevice card, CUdevice_attribute attribute) {
  int value = 0;
  CheckQuery(CudaDriver().cuDeviceGetAttribute(&value, attribute, card));
  return value;
}

std::string CardUuid(CUdevice card) {
  CUuuid uuid{};
  CheckQuery(CudaDriver().cuDeviceGetUuid_v2(&uuid, card));
  return UuidText(std::as_bytes(std::span(uuid.bytes)));
}

// The driver tells it only for a given kernel. 8 is portable; the data centres' cards take 16.
std::int64_t MostClusterBlocks(std::int64_t capability) {
  if (capability < 90) return 1;
  return capability < 110 ? 16 : 8;
}

DeviceLimits CardLimits(CUdevice card) {
  const auto get = [card](CUdevice_attribute name) -> std::int64_t {
    return CardAttribute(card, name);
  };
  std::size_t memory_bytes = 0;
  CheckQuery(CudaDriver().cuDeviceTotalMem(&memory_bytes, card));
  const std::int64_t capability = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                  get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const std::int64_t units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  return {
      .max_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .max_shared_bytes = std::max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                                   get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
      .max_constant_bytes = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
      .max_registers = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
      .max_threads_per_unit = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .max_cluster_blocks = MostClusterBlocks(capability),
      .max_cooperative_blocks = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) * units *
                                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .compute_units = units,
      .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .memory_bytes = static_cast<std::int64_t>(memory_bytes),
      .max_buffer_bytes = static_cast<std::int64_t>(memory_bytes),
      .l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .compute_capability = capability,
  };
}

// "580.65.06 (CUDA 13.0)", or "CUDA 13.0" where the kernel module does not show its version.
std::string DriverText(int cuda_version) {
  std::string cuda = fmt::format("CUDA {}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
  std::string line;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), line);
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word.find_first_not_of("0123456789.") == std::string::npos &&
        word.find('.') != std::string::npos) {
      return fmt::format("{} ({})", word, cuda);
    }
  }
  return cuda;
}

// The newest NVRTC up to `newest_major` that knows the architecture. A driver loads the cubins of
// any toolkit of its own major version or an older one, and CUDA 13 dropped cards before Turing.
const NvrtcApi& ChooseNvrtc(int newest_major, std::int64_t capability) {
  const int newest = std::min(newest_major, kNewestCudaMajor);
  std::string reason = fmt::format("libnvrtc.so.{} cannot be loaded", newest);
  for (int major = newest; major >= kOldestCudaMajor; --major) {
    const NvrtcApi* const nvrtc = FindNvrtc(major);
    if (nvrtc == nullptr) continue;
    if (std::ranges::count(nvrtc->architectures, capability) > 0) return *nvrtc;
    reason = fmt::format("{} does not compile for sm_{}", nvrtc->toolkit, capability);
  }
  if (newest < kNewestCudaMajor) {
    reason += fmt::format(", and the driver runs no code from after CUDA {}", newest);
  }
  throw Error(Error::Code::kNotFound, reason);
}

using ToolkitNamer = std::string (*)(int newest_major, std::int64_t capability);

std::string NameOfNvrtc(int newest_major, std::int64_t capability) {
  return ChooseNvrtc(newest_major, capability).toolkit;
}

std::string NameOfNvrtcIfAny(int newest_major, std::int64_t capability) try {
  return NameOfNvrtc(newest_major, capability);
} catch (const Error&) {
  return "no nvrtc";
}

// The first that the driver runs the code of, by the same rule.
std::string NameOfNvcc(int newest_major, std::int64_t capability) {
  std::string reason = "no nvcc that works with its host compiler is in CUDA_HOME or on PATH";
  for (const Nvcc& nvcc : FindNvccs()) {
    if (nvcc.major >= kOldestCudaMajor && nvcc.major <= newest_major &&
        std::ranges::count(nvcc.architectures, capability) > 0) {
      return nvcc.toolkit;
    }
    reason = fmt::format("{} does not compile for sm_{} on CUDA {} to {}", nvcc.toolkit, capability,
                         kOldestCudaMajor, newest_major);
  }
  throw Error(Error::Code::kNotFound, reason);
}

Device CudaDeviceWith(const DeviceLimits& limits, int newest_major, ToolkitNamer name_toolkit) {
  Device device;
  device.backend = "cuda";
  device.kind = DeviceKind::kGpu;
  device.vendor = "nvidia";
  device.architecture = fmt::format("sm_{}", limits.compute_capability);
  device.toolkit = name_toolkit(newest_major, limits.compute_capability);
  device.languages = {"cuda"};
  device.limits = limits.ToValues();
  return device;
}

Device DescribeCard(int index, int cuda_version, ToolkitNamer name_toolkit) {
  const CudaDriverApi& cuda = CudaDriver();
  CUdevice card = 0;
  std::array<char, 256> name{};
  CheckQuery(cuda.cuDeviceGet(&card, index));
  CheckQuery(cuda.cuDeviceGetName(name.data(), name.size() - 1, card));
  const DeviceLimits limits = CardLimits(card);
  const std::string model = TidyName(name.data());  // It ends in the MIG profile, if any.

  Device device = CudaDeviceWith(limits, cuda_version / 1000, name_toolkit);
  device.index = index;
  device.name =
      fmt::format("{} ({} SMs, {}-bit{})", model, limits.compute_units,
                  CardAttribute(card, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
                  CardAttribute(card, CU_DEVICE_ATTRIBUTE_ECC_ENABLED) != 0 ? ", ECC" : "");
  device.driver = DriverText(cuda_version);
  device.uuid = GpuUuidPrefix(model) + CardUuid(card);
  return device;
}

// From the programming guide's table of compute capabilities.
DeviceLimits ArchitectureLimits(int capability) {
  std::int64_t shared_kib = 99;
  std::int64_t threads_per_unit = 1536;
  if (capability < 70) shared_kib = 48;
  if (capability == 70 || capability == 72) shared_kib = 96;
  if (capability == 75) shared_kib = 64;
  if (capability == 80 || capability == 87) shared_kib = 163;
  if (capability >= 90 && capability < 120) shared_kib = 227;
  if (capability <= 80 || (capability >= 90 && capability < 110)) threads_per_unit = 2048;
  if (capability == 75) threads_per_unit = 1024;
  constexpr std::int64_t kAmpleMemoryBytes = std::int64_t{1} << 40;
  return {.max_threads = 1024,
          .max_block = {1024, 1024, 64},
          .max_grid = {DeviceLimits::kNone, 65535, 65535},
          .max_shared_bytes = shared_kib * 1024,
          .max_constant_bytes = 65536,
          .max_registers = 65536,
          .max_threads_per_unit = threads_per_unit,
          .max_cluster_blocks = MostClusterBlocks(capability),
          .max_cooperative_blocks = DeviceLimits::kNone,
          .warp_size = 32,
          .memory_bytes = kAmpleMemoryBytes,
          .max_buffer_bytes = kAmpleMemoryBytes,
          .compute_capability = capability};
}

std::vector<Device> DescribeCards(ToolkitNamer name_toolkit) {
  int cuda_version = 0;
  int count = 0;
  CheckQuery(CudaDriver().cuDriverGetVersion(&cuda_version));
  CheckQuery(CudaDriver().cuDeviceGetCount(&count));
  if (cuda_version < 1000 * kOldestCudaMajor) {
    throw Error(Error::Code::kNotFound, "the driver is too old: " + DriverText(cuda_version));
  }
  std::vector<Device> devices;
  std::string reason = "the CUDA driver shows no GPU";
  for (int index = 0; index < count; ++index) {
    try {
      devices.push_back(DescribeCard(index, cuda_version, name_toolkit));
    } catch (const Error& error) {
      reason = error.what();  // One bad card does not hide the others.
    }
  }
  if (devices.empty()) throw Error(Error::Code::kNotFound, reason);
  return devices;
}

// Each card with NVRTC, and then once more where nvcc compiles for it.
std::vector<Device> FindCudaDevices() {
  std::vector<Device> devices = DescribeCards(NameOfNvrtc);
  try {
    std::ranges::move(DescribeCards(NameOfNvcc), std::back_inserter(devices));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a node needs no nvcc.
  }
  return devices;
}

Device CudaDeviceForArchitecture(std::string_view architecture, std::string_view compiler) {
  constexpr std::string_view kPrefix = "sm_";
  int capability = 0;
  std::string_view suffix;
  if (architecture.starts_with(kPrefix)) {
    const char* const end = architecture.data() + architecture.size();
    suffix = {std::from_chars(architecture.data() + kPrefix.size(), end, capability).ptr, end};
  }
  if (capability <= 0 || (!suffix.empty() && suffix != "a" && suffix != "f")) {
    throw BadInput(fmt::format("\"{}\" is not a CUDA architecture such as sm_90", architecture));
  }
  ToolkitNamer namer = compiler.empty() ? NameOfNvrtc : NameOfNvcc;
  if (LanguageNamed(compiler).is_jit) namer = NameOfNvrtcIfAny;
  Device device = CudaDeviceWith(ArchitectureLimits(capability), kNewestCudaMajor, namer);
  device.architecture = architecture;
  device.name = fmt::format("any {} GPU", architecture);
  return device;
}

}  // namespace

DeviceFinder CudaFinder() {
  return {.find = FindCudaDevices,
          .remedy =
              "CUDA needs an NVIDIA GPU, its driver (525 or later), and an NVRTC (12 or 13) that "
              "the driver "
              "supports: install Tunefleet's wheel with the extra [cuda], or set CUDA_HOME to a "
              "toolkit",
          .find_for_lookups = [] { return DescribeCards(NameOfNvrtcIfAny); },
          .for_architecture = CudaDeviceForArchitecture};
}

CUdevice CudaCardOf(const Device& device) {
  int count = 0;
  CheckQuery(CudaDriver().cuDeviceGetCount(&count));
  for (int index = 0; index < count; ++index) {
    CUdevice card = 0;
    CheckQuery(CudaDriver().cuDeviceGet(&card, index));
    if (device.uuid.ends_with(CardUuid(card))) return card;
  }
  throw Error(Error::Code::kNotFound, "the CUDA driver does not show " + device.uuid);
}

}  // namespace tunefleet
