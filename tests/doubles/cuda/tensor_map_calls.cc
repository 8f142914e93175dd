// Tensor maps are checked by the rules in cuda.h. No instruction that takes one is interpreted.

#include <algorithm>
#include <array>

#include "tests/doubles/cuda/driver.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* shape, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return InContext([&](DriverContext& context) {
    // By CUtensorMapDataType, without those that need Blackwell.
    constexpr std::array<std::size_t, 13> kElementBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    Require(context.card.model.capability >= 90, CUDA_ERROR_NOT_SUPPORTED);
    Require(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, CUDA_ERROR_NOT_SUPPORTED);
    Require(map != nullptr && reinterpret_cast<std::uintptr_t>(map) % 64 == 0 && start % 16 == 0);
    Require(shape != nullptr && strides != nullptr && box != nullptr && steps != nullptr);
    Require(type < kElementBytes.size() && rank >= 1 && rank <= 5);
    Require(swizzle <= CU_TENSOR_MAP_SWIZZLE_128B && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    Require(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    const std::size_t row_bytes = box[0] * kElementBytes[type];
    Require(row_bytes % 16 == 0);
    Require(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row_bytes <= 16U << swizzle);
    std::size_t reach = shape[0] * kElementBytes[type];
    for (std::size_t i = 0; i < rank; ++i) {
      Require(shape[i] >= 1 && shape[i] <= 1ULL << 32 && box[i] >= 1 && box[i] <= 256);
      Require(steps[i] >= 1 && steps[i] <= 8);
      if (i == 0) continue;
      Require(strides[i - 1] % 16 == 0 && strides[i - 1] < 1ULL << 40);
      reach += (shape[i] - 1) * strides[i - 1];
    }
    // A card would find this out later, by faulting.
    Require(context.memory.Find(start, reach) != nullptr);

    static std::uint64_t made = 0;
    std::ranges::fill(map->opaque, ++made);
    map->opaque[0] = start;
    map->opaque[1] = 1 << 21;  // Callers clear it for a small tensor, up to CUDA 13.1.
    std::ostringstream line;
    line << R"({"tensor_map":)" << JsonHex(std::as_bytes(std::span(map, 1))) << R"(,"type":)"
         << type << R"(,"shape":)" << JsonList(std::span(shape, rank)) << R"(,"strides":)"
         << JsonList(std::span(strides, rank - 1)) << R"(,"box":)" << JsonList(std::span(box, rank))
         << R"(,"swizzle":)" << swizzle << '}';
    LogCall(line.str());
  });
}
