#include "agent/backends/opencl/opencl_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "agent/backends/checks.h"
#include "agent/pocl/pocl.h"

namespace tunefleet::agent {
namespace {

std::optional<cl_image_format> ImageFormatOf(NumberType type) {
  using Kind = NumberType::Kind;
  if (type.kind == Kind::kComplex && type.bytes == 8) return cl_image_format{CL_RG, CL_FLOAT};
  if (type.bytes > 4 || type.kind == Kind::kBfloat) return std::nullopt;
  constexpr std::array<std::array<cl_channel_type, 3>, 3> kChannels = {
      {{CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32},
       {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32},
       {0, CL_HALF_FLOAT, CL_FLOAT}}};
  const std::size_t row = type.kind == Kind::kSigned ? 0 : type.kind == Kind::kUnsigned ? 1 : 2;
  return cl_image_format{CL_R, kChannels.at(row).at(type.bytes / 2)};
}

// Not so a CPU that PoCL reaches over the network.
bool WorksInOurMemory(const OpenClSession& session) {
  return IsPocl(session.device().toolkit) && session.device().kind == DeviceKind::kCpu &&
         OpenClNumber<cl_bool>(OpenCl().clGetDeviceInfo, session.id(),
                               cl_device_info{CL_DEVICE_HOST_UNIFIED_MEMORY}) == CL_TRUE;
}

}  // namespace

OpenClBuffer::OpenClBuffer(OpenClSession& session, std::size_t bytes)
    : session_(session), size_(bytes) {
  RequireAllocatable(session.device(), bytes);
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  void* place = nullptr;
  if (WorksInOurMemory(session) && bytes > 0) {
    flags |= CL_MEM_USE_HOST_PTR;
    place = ours_.emplace(bytes).Range(0, bytes).data();
  }
  cl_int status = CL_SUCCESS;
  memory_.reset(OpenCl().clCreateBuffer(session.context(), flags, std::max<std::size_t>(bytes, 1),
                                        place, &status));
  session.Check(status, fmt::format("allocating {} bytes", bytes));
  // Drivers allocate on first use. A lack of memory must show here, and not as a kernel's fault.
  if (bytes > 0) Write(0, std::array{std::byte{0}});
}

void OpenClBuffer::Write(std::size_t offset, std::span<const std::byte> data) {
  if (ours_) return ours_->Write(offset, data);
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.CheckQueued(
      OpenCl().clEnqueueWriteBuffer(session_.queue(), memory_.get(), CL_TRUE, offset, data.size(),
                                    data.data(), 0, nullptr, nullptr),
      "copying to the device");
}

void OpenClBuffer::Read(std::size_t offset, std::span<std::byte> data) {
  if (ours_) return ours_->Read(offset, data);
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.CheckQueued(
      OpenCl().clEnqueueReadBuffer(session_.queue(), memory_.get(), CL_TRUE, offset, data.size(),
                                   data.data(), 0, nullptr, nullptr),
      "copying from the device");
}

void OpenClBuffer::Fill(std::size_t offset, std::size_t bytes, std::byte value) {
  ours_ ? ours_->Fill(offset, bytes, value) : EnqueueFill(offset, bytes, value);
}

void OpenClBuffer::EnqueueFill(std::size_t offset, std::size_t bytes, std::byte value) {
  RequireRange(*this, offset, bytes);
  if (bytes == 0) return;
  // Some drivers fill pattern by pattern, so it is the widest that divides the range.
  std::array<std::byte, 16> pattern{};
  pattern.fill(value);
  std::size_t width = pattern.size();
  while (offset % width != 0 || bytes % width != 0) width /= 2;
  session_.CheckQueued(OpenCl().clEnqueueFillBuffer(session_.queue(), memory_.get(), pattern.data(),
                                                    width, offset, bytes, 0, nullptr, nullptr),
                       "filling a buffer");
}

std::span<const std::byte> OpenClBuffer::View() {
  return ours_ ? ours_->View() : std::span<const std::byte>();
}

void OpenClBuffer::CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                            std::size_t bytes) {
  if (ours_) return ours_->CopyFrom(offset, source, source_offset, bytes);
  RequireRange(*this, offset, bytes);
  RequireRange(source, source_offset, bytes);
  if (bytes == 0) return;
  session_.CheckQueued(OpenCl().clEnqueueCopyBuffer(
                           session_.queue(), dynamic_cast<OpenClBuffer&>(source).memory_.get(),
                           memory_.get(), source_offset, offset, bytes, 0, nullptr, nullptr),
                       "copying within the device");
}

OpenClOwned<cl_mem> OpenClBuffer::SubBuffer(const Argument& argument) const {
  if (argument.offset == size_) return nullptr;
  const cl_buffer_region region = {argument.offset, std::max<std::size_t>(argument.bytes, 1)};
  cl_int status = CL_SUCCESS;
  OpenClOwned<cl_mem> part(OpenCl().clCreateSubBuffer(
      memory_.get(), CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
  if (status == CL_MISALIGNED_SUB_BUFFER_OFFSET) {
    const auto bits = OpenClNumber<cl_uint>(OpenCl().clGetDeviceInfo, session_.id(),
                                            cl_device_info{CL_DEVICE_MEM_BASE_ADDR_ALIGN});
    throw Refusal(
        fmt::format("argument \"{}\": on this device its offset must be a multiple of {} bytes",
                    argument.name, bits / 8));
  }
  session_.Check(status, "creating a sub-buffer");
  return part;
}

OpenClTexture::OpenClTexture(OpenClSession& session, const Argument& argument)
    : session_(session),
      source_(dynamic_cast<OpenClBuffer&>(*argument.buffer)),
      offset_(argument.offset) {
  const std::optional<cl_image_format> format = ImageFormatOf(argument.type);
  if (!format) {
    throw Refusal(fmt::format("argument \"{}\": a texture cannot have this type", argument.name));
  }
  cl_image_desc shape{};
  if (argument.shape.size() > 1) {
    std::ranges::copy(argument.shape, extents_.begin());
    const bool is_flat = argument.shape.size() == 2;
    shape.image_type = is_flat ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
    shape.image_height = extents_[1];
    shape.image_depth = is_flat ? 0 : extents_[2];
  } else {
    extents_[0] = argument.bytes / argument.type.bytes;
    shape.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
    shape.buffer = linear_.emplace(session, argument.bytes).memory();
  }
  shape.image_width = extents_[0];
  cl_int status = CL_SUCCESS;
  image_.reset(OpenCl().clCreateImage(session.context(), CL_MEM_READ_ONLY, &*format, &shape,
                                      nullptr, &status));
  if (status == CL_SUCCESS) return;
  if (MayLackMemory(status)) session.Check(status, "creating a texture");
  throw Refusal(fmt::format("argument \"{}\": the device has no such texture of {} x {} x {} ({})",
                            argument.name, extents_[0], extents_[1], extents_[2],
                            OpenClErrorName(status)));
}

void OpenClTexture::Refresh() {
  if (linear_) return linear_->CopyFrom(0, source_, offset_, linear_->size());
  const std::array<std::size_t, 3> origin{};
  session_.CheckQueued(
      OpenCl().clEnqueueCopyBufferToImage(session_.queue(), source_.memory(), image(), offset_,
                                          origin.data(), extents_.data(), 0, nullptr, nullptr),
      "filling a texture");
}

}  // namespace tunefleet::agent
