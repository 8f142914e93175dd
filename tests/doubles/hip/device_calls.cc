// Starting up, errors and devices.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>

#include "tests/doubles/amd_cards.h"
#include "tests/doubles/cuda/driver.h"
#include "tests/doubles/hip/runtime.h"

namespace tunefleet::doubles {
namespace {

std::mutex runtime_mutex;
thread_local int current_card = 0;

// Each card's place in the machine, by the runtime's numbers.
const std::vector<std::size_t>& StartedCards() {
  static const std::vector<std::size_t> kShown = [] {
    std::vector<std::size_t> shown(Cards().size());
    std::iota(shown.begin(), shown.end(), 0);
    const char* const own = std::getenv("HIP_VISIBLE_DEVICES");
    const bool has_own = own != nullptr && *own != '\0';
    shown = VisibleAmdCards(shown, has_own ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
    BeforeInit([&](DriverState& state) {
      for (const std::size_t card : shown) state.visible.push_back(&Cards()[card]);
      state.initialized = true;
    });
    return shown;
  }();
  return kShown;
}

hipError_t AfterStart(const std::function<void()>& body) try {
  const std::scoped_lock lock(runtime_mutex);
  Expect(!StartedCards().empty(), hipErrorNoDevice);
  int count = 0;
  Pass(cuDeviceGetCount(&count));  // It fails in a child that was forked after the start.
  body();
  return hipSuccess;
} catch (const hipError_t error) {
  return error;
}

std::size_t PlaceOf(int card) {
  Expect(card >= 0 && card < std::ssize(StartedCards()), hipErrorInvalidDevice);
  return StartedCards()[card];
}

struct HipErrorText {
  hipError_t error;
  const char* name;
  const char* text;
};

HipErrorText TextOf(hipError_t error) {
#define TUNEFLEET_HIP_ERROR(name, text) \
  HipErrorText { hipError##name, "hipError" #name, text }
  constexpr std::array kTexts = {
      TUNEFLEET_HIP_ERROR(InvalidValue, "invalid argument"),
      TUNEFLEET_HIP_ERROR(OutOfMemory, "out of memory"),
      TUNEFLEET_HIP_ERROR(InvalidConfiguration, "invalid configuration argument"),
      TUNEFLEET_HIP_ERROR(NoDevice, "no ROCm-capable device is detected"),
      TUNEFLEET_HIP_ERROR(InvalidDevice, "invalid device ordinal"),
      TUNEFLEET_HIP_ERROR(InvalidHandle, "invalid resource handle"),
      TUNEFLEET_HIP_ERROR(NoBinaryForGpu, "no kernel image is available for the device"),
      TUNEFLEET_HIP_ERROR(LaunchFailure, "unspecified launch failure"),
      TUNEFLEET_HIP_ERROR(CooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
      TUNEFLEET_HIP_ERROR(NotSupported, "operation not supported")};
  for (const HipErrorText& known : kTexts) {
    if (known.error == error) return known;
  }
  return TUNEFLEET_HIP_ERROR(Unknown, "unknown error");
}

}  // namespace

void Pass(CUresult result) {
  const bool is_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS ||
                        (result >= CUDA_ERROR_ASSERT && result <= CUDA_ERROR_LAUNCH_FAILED);
  if (is_fault) {
    std::fputs(result == CUDA_ERROR_ILLEGAL_ADDRESS
                   ? "Memory access fault by GPU node-1\n"
                   : "Queue aborting with error: HSA_STATUS_ERROR_EXCEPTION\n",
               stderr);
    std::abort();
  }
  Expect(result == CUDA_SUCCESS, static_cast<hipError_t>(result));
}

int UnitsOfCurrentCard() { return AmdUnitsOf(PlaceOf(current_card)); }

hipError_t OnCard(const std::function<void()>& body) {
  return AfterStart([&] {
    static std::map<int, CUcontext> contexts;
    CUcontext& context = contexts[current_card];
    if (context == nullptr) Pass(cuDevicePrimaryCtxRetain(&context, current_card));
    Pass(cuCtxSetCurrent(context));
    body();
  });
}

}  // namespace tunefleet::doubles

// Outside the namespace, so that the compiler holds each call to its declaration in HIP's headers.
using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// Of the HSA runtime, which libamdhip64 links. It does not start anything.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int hsa_system_get_info(int /*attribute*/, void* /*value*/) {
  constexpr int kNotInitialized = 0x100B;
  int count = 0;
  return cuDeviceGetCount(&count) == CUDA_SUCCESS ? 0 : kNotInitialized;
}

const char* hipGetErrorName(hipError_t error) { return TextOf(error).name; }

const char* hipGetErrorString(hipError_t error) { return TextOf(error).text; }

hipError_t hipRuntimeGetVersion(int* version) {
  *version = 60342134;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = 0;
  return AfterStart([&] { *count = static_cast<int>(StartedCards().size()); });
}

hipError_t hipGetDevice(int* card) {
  return AfterStart([&] { *card = current_card; });
}

hipError_t hipSetDevice(int card) {
  return AfterStart([&] {
    (void)PlaceOf(card);
    current_card = card;
  });
}

hipError_t hipDeviceGetPCIBusId(char* text, int length, int card) {
  return AfterStart([&] {
    const auto place = static_cast<unsigned>(PlaceOf(card));
    Expect(text != nullptr && length >= 13);
    std::snprintf(text, length, "%04x:%02x:00.0", place, AmdBusOf(place));
  });
}

hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000* properties, int card) {
  return AfterStart([&] {
    const char* const target = std::getenv("TUNEFLEET_DOUBLE_AMD_TARGET");
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "AMD Instinct Double");
    std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s",
                  target == nullptr ? "gfx90a:sramecc+:xnack-" : target);
    properties->totalGlobalMem = Card::MemoryBytes();
    properties->sharedMemPerBlock = kAmdSharedBytes;
    properties->regsPerBlock = 65536;
    properties->warpSize = 64;
    properties->maxThreadsPerBlock = 1024;
    std::ranges::fill(properties->maxThreadsDim, 1024);
    std::ranges::copy(std::array{0x7fffffff, 65536, 65536}, properties->maxGridSize);
    properties->totalConstMem = 0x7fffffff;
    properties->multiProcessorCount = AmdUnitsOf(PlaceOf(card));
    properties->l2CacheSize = Card::kL2Bytes;
    properties->maxThreadsPerMultiProcessor = 2048;
    properties->cooperativeLaunch = 1;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
