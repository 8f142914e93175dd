#include "agent/backends/cuda/cuda_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

// The driver promises allocations only 256 bytes of alignment, and a texture needs this.
constexpr std::size_t kTextureAlignment = 512;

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

CudaBuffer::CudaBuffer(const CudaSession& session, std::size_t bytes)
    : session_(session), size_(bytes), memory_(session, CudaDriver().cuMemFree) {
  RequireAllocatable(session.device(), bytes);
  session.Check(session.Driver().cuMemAlloc(memory_.place(), bytes + kTextureAlignment),
                fmt::format("allocating {} bytes", bytes));
  start_ = (memory_.get() + kTextureAlignment - 1) / kTextureAlignment * kTextureAlignment;
}

void CudaBuffer::Write(std::size_t offset, std::span<const std::byte> data) {
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.CheckQueued(session_.Driver().cuMemcpyHtoD(start_ + offset, data.data(), data.size()),
                       "copying to the device");
}

void CudaBuffer::Read(std::size_t offset, std::span<std::byte> data) {
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.Check(session_.Driver().cuMemcpyDtoH(data.data(), start_ + offset, data.size()),
                 "copying from the device");
}

void CudaBuffer::Fill(std::size_t offset, std::size_t bytes, std::byte value) {
  RequireRange(*this, offset, bytes);
  if (bytes == 0) return;
  session_.CheckQueued(
      session_.Driver().cuMemsetD8Async(start_ + offset, std::to_integer<unsigned char>(value),
                                        bytes, session_.stream()),
      "filling a buffer");
}

void CudaBuffer::CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                          std::size_t bytes) {
  RequireRange(*this, offset, bytes);
  RequireRange(source, source_offset, bytes);
  if (bytes == 0) return;
  const CUdeviceptr from = dynamic_cast<CudaBuffer&>(source).start_ + source_offset;
  session_.CheckQueued(
      session_.Driver().cuMemcpyDtoDAsync(start_ + offset, from, bytes, session_.stream()),
      "copying within the device");
}

CudaTexture::CudaTexture(const CudaSession& session, const Argument& argument)
    : session_(session),
      array_(session, CudaDriver().cuArrayDestroy),
      object_(session, CudaDriver().cuTexObjectDestroy) {
  const auto check = [&](CUresult result) {
    if (result != CUDA_ERROR_INVALID_VALUE) return session.Check(result, "creating a texture");
    throw Refusal(fmt::format("argument \"{}\": the card has no texture of this size and shape",
                              argument.name));
  };
  const CUdeviceptr start =
      dynamic_cast<const CudaBuffer&>(*argument.buffer).address() + argument.offset;
  const CUarray_format format = ChannelFormatOf(argument.type);
  const unsigned channels = std::max<unsigned>(1, argument.type.bytes / 4);
  const std::vector<std::uint64_t>& shape = argument.shape;

  CUDA_RESOURCE_DESC resource{};
  if (shape.size() > 1) {
    const CUDA_ARRAY3D_DESCRIPTOR layout = {shape[0], shape[1], shape.size() > 2 ? shape[2] : 0,
                                            format,   channels, 0};
    check(session.Driver().cuArray3DCreate(array_.place(), &layout));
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
  check(session.Driver().cuTexObjectCreate(object_.place(), &resource, &reading, nullptr));
}

void CudaTexture::Refresh() const {
  if (array_.get() == nullptr) return;
  session_.CheckQueued(session_.Driver().cuMemcpy3D(&copy_), "filling a texture");
}

}  // namespace tunefleet::agent
