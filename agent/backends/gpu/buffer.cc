#include "agent/backends/gpu/buffer.h"

#include <fmt/core.h>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

// The driver promises allocations only 256 bytes of alignment, and a texture needs this.
constexpr std::size_t kTextureAlignment = 512;

}  // namespace

GpuBuffer::GpuBuffer(const GpuSession& session, std::size_t bytes)
    : session_(session), size_(bytes), memory_(session, session.Driver().free) {
  RequireAllocatable(session.device(), bytes);
  session.Check(session.Driver().allocate(memory_.place(), bytes + kTextureAlignment),
                fmt::format("allocating {} bytes", bytes));
  start_ = (memory_.get() + kTextureAlignment - 1) / kTextureAlignment * kTextureAlignment;
}

void GpuBuffer::Write(std::size_t offset, std::span<const std::byte> data) {
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.CheckQueued(session_.Driver().copy_to_card(start_ + offset, data.data(), data.size()),
                       "copying to the device");
}

void GpuBuffer::Read(std::size_t offset, std::span<std::byte> data) {
  RequireRange(*this, offset, data.size());
  if (data.empty()) return;
  session_.Check(session_.Driver().copy_to_host(data.data(), start_ + offset, data.size()),
                 "copying from the device");
}

void GpuBuffer::Fill(std::size_t offset, std::size_t bytes, std::byte value) {
  RequireRange(*this, offset, bytes);
  if (bytes == 0) return;
  session_.CheckQueued(
      session_.Driver().queue_fill(start_ + offset, std::to_integer<unsigned char>(value), bytes,
                                   session_.stream()),
      "filling a buffer");
}

void GpuBuffer::CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                         std::size_t bytes) {
  RequireRange(*this, offset, bytes);
  RequireRange(source, source_offset, bytes);
  if (bytes == 0) return;
  const GpuAddress from = dynamic_cast<GpuBuffer&>(source).start_ + source_offset;
  session_.CheckQueued(
      session_.Driver().queue_copy(start_ + offset, from, bytes, session_.stream()),
      "copying within the device");
}

}  // namespace tunefleet::agent
