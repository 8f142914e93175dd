#include "agent/backends/cuda/tensor_map.h"

#include <fmt/core.h>

#include <span>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

// CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, which cuda.h has from 12.8.
constexpr auto kPackedNibbles = static_cast<CUtensorMapDataType>(13);

// A copy needs only the size, but a reduction also the kind.
CUtensorMapDataType MapTypeOf(NumberType type) {
  using Kind = NumberType::Kind;
  if (type.kind == Kind::kE2M1) return kPackedNibbles;
  if (type.kind == Kind::kBfloat) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (type.bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  const bool is_float = type.kind == Kind::kFloat;
  if (type.bytes == 2) {
    return is_float ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  }
  if (is_float) {
    return type.bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  }
  if (type.kind == Kind::kSigned) {
    return type.bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_INT32 : CU_TENSOR_MAP_DATA_TYPE_INT64;
  }
  return type.bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

CUtensorMapSwizzle SwizzleOf(std::size_t bytes) {
  if (bytes == 32) return CU_TENSOR_MAP_SWIZZLE_32B;
  if (bytes == 64) return CU_TENSOR_MAP_SWIZZLE_64B;
  return bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE;
}

// CUTLASS and Triton clear this bit in a small tensor's map from a driver up to 13.1. Kernels are
// measured with the map that they will get.
void MendForOldDriver(const CudaDriverApi& cuda, const Argument& argument, CUtensorMap& map) {
  constexpr int kLastFaultyDriver = 13'010;
  constexpr std::size_t kSmallTensorBytes = 128 << 10;
  std::size_t last_byte = (argument.shape[0] - 1) * argument.type.bytes;
  if (argument.type.kind == NumberType::Kind::kE2M1) last_byte /= 2;
  for (std::size_t axis = 1; axis < argument.shape.size(); ++axis) {
    last_byte += (argument.shape[axis] - 1) * argument.stride_bytes[axis - 1];
  }
  int driver = 0;
  cuda.cuDriverGetVersion(&driver);
  if (driver <= kLastFaultyDriver && last_byte + 1 < kSmallTensorBytes) {
    map.opaque[1] &= ~(cuuint64_t{1} << 21);
  }
}

}  // namespace

std::vector<std::byte> EncodeTensorMap(const GpuSession& session, const Argument& argument) {
  const std::size_t rank = argument.shape.size();
  if (argument.box.size() != rank || argument.stride_bytes.size() + 1 != rank) {
    throw Refusal(fmt::format("argument \"{}\" lacks its box or its strides", argument.name));
  }
  const std::vector<cuuint64_t> shape(argument.shape.begin(), argument.shape.end());
  const std::vector<cuuint32_t> box(argument.box.begin(), argument.box.end());
  const std::vector<cuuint32_t> steps(rank, 1);
  std::vector<cuuint64_t> strides(argument.stride_bytes.begin(), argument.stride_bytes.end());
  strides.push_back(0);  // The driver wants an array even where it reads none of it.
  auto* const start = reinterpret_cast<void*>(  // NOLINT(performance-no-int-to-ptr)
      argument.buffer->address() + argument.offset);

  CUtensorMap map{};
  const CudaDriverApi& cuda = CudaDriverFor(session);
  const CUresult result = cuda.cuTensorMapEncodeTiled(
      &map, MapTypeOf(argument.type), rank, start, shape.data(), strides.data(), box.data(),
      steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, SwizzleOf(argument.swizzle_bytes),
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED) {
    throw Refusal(fmt::format("argument \"{}\": the card has no such tensor map: {}", argument.name,
                              cuda.describe(result)));
  }
  session.Check(result, "creating a tensor map");
  MendForOldDriver(cuda, argument, map);
  const auto bytes = std::as_bytes(std::span(&map, 1));
  return {bytes.begin(), bytes.end()};
}

}  // namespace tunefleet::agent
