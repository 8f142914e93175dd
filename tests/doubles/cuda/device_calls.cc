// Starting up, errors, devices and contexts.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/doubles/cuda/driver.h"

namespace tunefleet::doubles {
namespace {

struct ErrorText {
  CUresult result;
  const char* name;
  const char* text;
};

#define TUNEFLEET_ERROR(name, text) \
  ErrorText { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }
constexpr std::array kErrorTexts = {
    TUNEFLEET_ERROR(INVALID_VALUE, "invalid argument"),
    TUNEFLEET_ERROR(OUT_OF_MEMORY, "out of memory"),
    TUNEFLEET_ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    TUNEFLEET_ERROR(DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
    TUNEFLEET_ERROR(INVALID_DEVICE, "invalid device ordinal"),
    TUNEFLEET_ERROR(INVALID_CONTEXT, "invalid device context"),
    TUNEFLEET_ERROR(INVALID_HANDLE, "invalid resource handle"),
    TUNEFLEET_ERROR(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    TUNEFLEET_ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    TUNEFLEET_ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    TUNEFLEET_ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    TUNEFLEET_ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    TUNEFLEET_ERROR(INVALID_CLUSTER_SIZE,
                    "a kernel launch error has occurred due to cluster misconfiguration"),
    TUNEFLEET_ERROR(COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    TUNEFLEET_ERROR(ASSERT, "device-side assert triggered"),
    TUNEFLEET_ERROR(NOT_SUPPORTED, "operation not supported"),
};
#undef TUNEFLEET_ERROR

CUresult Describe(CUresult result, const char* ErrorText::* part, const char** answer) {
  const auto* const known = std::ranges::find(kErrorTexts, result, &ErrorText::result);
  *answer = known == kErrorTexts.end() ? nullptr : known->*part;
  return *answer == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

Card* CardNamed(const std::string& entry) {
  for (Card& card : Cards()) {
    if (entry == std::to_string(card.index) || entry == card.UuidText()) {
      return card.parts.empty() ? &card : &card.parts.front();
    }
    for (Card& part : card.parts) {
      if (entry == part.UuidText()) return &part;
    }
  }
  return nullptr;
}

// The list ends at the first entry that names no card. As before driver 570, the first MIG instance
// in it hides everything else.
std::vector<Card*> VisibleCards() {
  std::vector<Card*> visible;
  const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
  for (const std::string& entry : SplitAt(',', list == nullptr ? "0,1,2,3,4,5,6,7" : list)) {
    Card* const card = CardNamed(entry);
    if (card == nullptr) break;
    if (card->is_part) return {card};
    visible.push_back(card);
  }
  return visible;
}

std::map<CUdevice_attribute, int> AttributesOf(const CardModel& model) {
  return {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 0x7fffffff},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 * 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, model.most_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, model.most_shared_bytes + 1024},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'400'000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1'215'000},
      {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, model.capability < 80 ? 1024 : 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, model.capability < 80 ? 16 : 32},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, model.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, Card::kL2Bytes},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, model.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, model.capability % 10},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, model.bus_bits},
      {CU_DEVICE_ATTRIBUTE_ECC_ENABLED, 1}};
}

}  // namespace
}  // namespace tunefleet::doubles

// Outside the namespace, so that the compiler holds each call to its declaration in cuda.h.
using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned flags) {
  return BeforeInit([&](DriverState& state) {
    Require(flags == 0);
    if (!state.initialized) state.visible = VisibleCards();
    Require(!state.visible.empty(), CUDA_ERROR_NO_DEVICE);
    state.initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  *version = NumberFromEnvironment("TUNEFLEET_DOUBLE_CUDA_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  return Describe(result, &ErrorText::name, name);
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return Describe(result, &ErrorText::text, text);
}

CUresult cuDeviceGetCount(int* count) {
  return AfterInit([&](DriverState& state) { *count = static_cast<int>(state.visible.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return AfterInit([&](DriverState& state) {
    (void)state.CardOf(ordinal);
    *device = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return AfterInit([&](DriverState& state) {
    Require(name != nullptr && length > 0);
    std::snprintf(name, length, "%s", state.CardOf(device).Name().c_str());
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return AfterInit([&](DriverState& state) {
    std::memcpy(uuid->bytes, state.CardOf(device).uuid.data(), sizeof(uuid->bytes));
  });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return AfterInit([&](DriverState& state) { *bytes = state.CardOf(device).MemoryBytes(); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return AfterInit([&](DriverState& state) {
    const auto attributes = AttributesOf(state.CardOf(device).model);
    Require(attributes.contains(attribute));
    *value = attributes.at(attribute);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return AfterInit([&](DriverState& state) {
    Card& card = state.CardOf(device);
    Require(state.fault == CUDA_SUCCESS, state.fault);
    auto* const handle = reinterpret_cast<CUcontext>(&card);
    if (!state.contexts.contains(handle)) {
      auto primary = std::make_unique<DriverContext>(card);
      Require(primary->use.admitted(), CUDA_ERROR_DEVICE_UNAVAILABLE);
      state.contexts[handle] = std::move(primary);
    }
    *context = state.primary[device] = handle;
    ++state.contexts[handle]->references;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return AfterInit([&](DriverState& state) {
    (void)state.CardOf(device);
    const auto context = state.contexts.find(state.primary[device]);
    Require(context != state.contexts.end(), CUDA_ERROR_INVALID_CONTEXT);
    if (--context->second->references == 0) state.contexts.erase(context);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return AfterInit([&](DriverState& state) {
    Require(context == nullptr || state.contexts.contains(context), CUDA_ERROR_INVALID_CONTEXT);
    CurrentContext() = context;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
