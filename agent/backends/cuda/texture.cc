#include "agent/backends/cuda/texture.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

CUarray_format ChannelFormatOf(NumberType type) {
  using Kind = NumberType::Kind;
  if (type.kind == Kind::kComplex && type.bytes == 8) return CU_AD_FORMAT_FLOAT;
  if (type.bytes > 4) return CU_AD_FORMAT_SIGNED_INT32;
  if (type.kind == Kind::kFloat) return type.bytes == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  const bool is_signed = type.kind == Kind::kSigned;
  if (type.bytes == 1) return is_signed ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8;
  if (type.bytes == 2) return is_signed ? CU_AD_FORMAT_SIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT16;
  return is_signed ? CU_AD_FORMAT_SIGNED_INT32 : CU_AD_FORMAT_UNSIGNED_INT32;
}

}  // namespace

CudaTexture::CudaTexture(const GpuSession& session, const Argument& argument)
    : session_(session),
      array_(session, CudaDriver().cuArrayDestroy),
      object_(session, CudaDriver().cuTexObjectDestroy) {
  const auto check = [&](CUresult result) {
    if (result != CUDA_ERROR_INVALID_VALUE) return session.Check(result, "creating a texture");
    throw Refusal(fmt::format("argument \"{}\": the card has no texture of this size and shape",
                              argument.name));
  };
  const CUdeviceptr start = argument.buffer->address() + argument.offset;
  const CUarray_format format = ChannelFormatOf(argument.type);
  const unsigned channels = std::max<unsigned>(1, argument.type.bytes / 4);
  const std::vector<std::uint64_t>& shape = argument.shape;

  CUDA_RESOURCE_DESC resource{};
  if (shape.size() > 1) {
    const CUDA_ARRAY3D_DESCRIPTOR layout = {shape[0], shape[1], shape.size() > 2 ? shape[2] : 0,
                                            format,   channels, 0};
    check(CudaDriverFor(session).cuArray3DCreate(array_.place(), &layout));
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array_.get();
    copy_.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy_.srcDevice = start;
    copy_.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy_.dstArray = array_.get();
    copy_.srcPitch = copy_.WidthInBytes = layout.Width * argument.type.bytes;
    copy_.srcHeight = copy_.Height = layout.Height;
    copy_.Depth = std::max<std::size_t>(layout.Depth, 1);
  } else {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {start, format, channels, argument.bytes};
  }

  CUDA_TEXTURE_DESC reading{};
  std::ranges::fill(reading.addressMode, CU_TR_ADDRESS_MODE_CLAMP);
  reading.filterMode = CU_TR_FILTER_MODE_POINT;
  // Or integers would come as fractions of their range.
  if (format != CU_AD_FORMAT_HALF && format != CU_AD_FORMAT_FLOAT)
    reading.flags = CU_TRSF_READ_AS_INTEGER;
  check(CudaDriverFor(session).cuTexObjectCreate(object_.place(), &resource, &reading, nullptr));
}

void CudaTexture::Refresh() const {
  if (array_.get() == nullptr) return;
  session_.CheckQueued(CudaDriverFor(session_).cuMemcpy3D(&copy_), "filling a texture");
}

}  // namespace tunefleet::agent
