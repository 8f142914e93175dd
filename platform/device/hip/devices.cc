#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>

#include "core/base/error.h"
#include "platform/device/finder.h"
#include "platform/device/hip/hiprtc_api.h"
#include "platform/device/hip/runtime_api.h"
#include "platform/device/limits.h"
#include "platform/device/naming.h"

namespace tunefleet {
namespace {

void CheckHipQuery(GpuResult result) {
  if (result == kGpuSuccess) return;
  throw Error(Error::Code::kNotFound,
              "the HIP runtime cannot describe its cards: " + HipRuntime().describe(result));
}

// By the runtime's numbers, and as OpenCL's devices have them.
std::vector<std::string> HipUuids() {
  int count = 0;
  if (const GpuResult result = HipRuntime().count_cards(&count); result != kHipNoDevice) {
    CheckHipQuery(result);
  }
  std::vector<std::string> uuids;
  std::map<std::string, int> seen;
  for (int card = 0; card < count; ++card) {
    std::array<char, 32> text{};
    CheckHipQuery(HipRuntime().get_bus_address(text.data(), text.size() - 1, card));
    BusAddress address;
    // NOLINTNEXTLINE(cert-err34-c): the runtime has just printed it.
    std::sscanf(text.data(), "%*x:%x:%x.%x", &address.bus, &address.device, &address.function);
    const std::string uuid = UuidOnBus(address);
    uuids.push_back(UuidOfTwin(uuid, seen[uuid]++));
  }
  return uuids;
}

DeviceLimits HipLimits(const HipProperties& card) {
  const auto memory_bytes = static_cast<std::int64_t>(card.memory_bytes);
  return {.max_threads = card.max_threads,
          .max_block = {card.max_block[0], card.max_block[1], card.max_block[2]},
          .max_grid = {card.max_grid[0], card.max_grid[1], card.max_grid[2]},
          .max_shared_bytes = static_cast<std::int64_t>(card.shared_bytes),
          .max_constant_bytes = static_cast<std::int64_t>(card.constant_bytes),
          .max_registers = card.registers,
          .max_threads_per_unit = card.max_threads_per_unit,
          .max_cooperative_blocks =
              card.has_cooperative_launch == 0
                  ? 0
                  : card.compute_units * (card.max_threads_per_unit / std::max(card.warp_size, 1)),
          .compute_units = card.compute_units,
          .warp_size = card.warp_size,
          .memory_bytes = memory_bytes,
          .max_buffer_bytes = memory_bytes,
          .l2_bytes = card.l2_bytes};
}

Device HipDeviceWith(std::string_view architecture, const DeviceLimits& limits) {
  Device device;
  device.backend = "hip";
  device.kind = DeviceKind::kGpu;
  device.vendor = "amd";
  device.architecture = architecture;
  device.languages = {"hip"};
  device.limits = limits.ToValues();
  return device;
}

// Without their toolkit.
std::vector<Device> HipCards() {
  std::vector<Device> cards;
  for (const std::string& uuid : HipUuids()) {
    const auto index = static_cast<int>(cards.size());
    HipProperties properties{};
    int version = 0;
    CheckHipQuery(HipRuntime().get_properties(&properties, index));
    CheckHipQuery(HipRuntime().get_version(&version));
    const std::string target = TidyName({properties.target.data(), properties.target.size()});
    const std::string board = TidyName({properties.name.data(), properties.name.size()});
    Device& card =
        cards.emplace_back(HipDeviceWith(AmdArchitecture(target), HipLimits(properties)));
    card.index = index;
    card.name = GpuName(AmdModel(board, target), properties.compute_units, properties.has_ecc != 0);
    card.driver = fmt::format("HIP {}.{}.{}", version / 10'000'000, version / 100'000 % 100,
                              version % 100'000);
    card.uuid = uuid;
  }
  if (cards.empty()) throw Error(Error::Code::kNotFound, "the HIP runtime shows no GPU");
  return cards;
}

Error UnknownToHiprtc(std::string_view architecture) {
  return {Error::Code::kNotFound,
          fmt::format("{} does not compile for {}", Hiprtc().toolkit, architecture)};
}

std::vector<Device> FindHipDevices() {
  const std::vector<Device> cards = HipCards();
  std::vector<Device> devices;
  for (const Device& card : cards) {
    if (Hiprtc().MayCompileFor(card.architecture)) {
      devices.emplace_back(card).toolkit = Hiprtc().toolkit;
    }
  }
  if (devices.empty()) throw UnknownToHiprtc(cards.front().architecture);
  return devices;
}

std::string NameOfHiprtcIfAny() try { return Hiprtc().toolkit; } catch (const Error&) {
  return "no hiprtc";
}

std::vector<Device> FindHipCardsForLookups() {
  std::vector<Device> cards = HipCards();
  for (Device& card : cards) card.toolkit = NameOfHiprtcIfAny();
  return cards;
}

Device HipDeviceForArchitecture(std::string_view architecture, std::string_view compiler) {
  constexpr std::string_view kPrefix = "gfx";
  const std::string_view number =
      architecture.substr(std::min(kPrefix.size(), architecture.size()));
  if (!architecture.starts_with(kPrefix) || number.size() < 3 ||
      number.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    throw BadInput(fmt::format("\"{}\" is not a HIP architecture such as gfx90a", architecture));
  }
  const bool is_for_jit = LanguageNamed(compiler).is_jit;
  if (!is_for_jit && !Hiprtc().MayCompileFor(architecture)) throw UnknownToHiprtc(architecture);
  constexpr std::int64_t kAmpleMemoryBytes = std::int64_t{1} << 40;
  const bool is_rdna = number.size() > 3;
  Device device = HipDeviceWith(architecture, {.max_threads = 1024,
                                               .max_block = {1024, 1024, 1024},
                                               .max_grid = {DeviceLimits::kNone, 65536, 65536},
                                               .max_shared_bytes = number == "950" ? 163840 : 65536,
                                               .max_registers = 65536,
                                               .max_threads_per_unit = 2048,
                                               .max_cooperative_blocks = DeviceLimits::kNone,
                                               .warp_size = is_rdna ? 32 : 64,
                                               .memory_bytes = kAmpleMemoryBytes,
                                               .max_buffer_bytes = kAmpleMemoryBytes});
  device.name = fmt::format("any {} GPU", architecture);
  if (!is_for_jit) device.toolkit = Hiprtc().toolkit;
  return device;
}

}  // namespace

int HipCardOf(const Device& device) {
  const std::vector<std::string> uuids = HipUuids();
  const auto found = std::ranges::find(uuids, device.uuid);
  if (found != uuids.end()) return static_cast<int>(found - uuids.begin());
  throw Error(Error::Code::kNotFound, "the HIP runtime does not show " + device.uuid);
}

DeviceFinder HipFinder() {
  return {.find = FindHipDevices,
          .remedy =
              "HIP needs an AMD GPU, access to /dev/kfd (usually the group render), and ROCm 6 or "
              "later: set ROCM_PATH if that is not in /opt/rocm",
          .find_for_lookups = FindHipCardsForLookups,
          .for_architecture = HipDeviceForArchitecture};
}

}  // namespace tunefleet
