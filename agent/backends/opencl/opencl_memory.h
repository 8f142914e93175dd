#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "agent/backends/backend.h"
#include "agent/backends/host/host_memory.h"
#include "agent/backends/opencl/session.h"

namespace tunefleet::agent {

class OpenClBuffer final : public Buffer {
 public:
  OpenClBuffer(OpenClSession& session, std::size_t bytes);

  [[nodiscard]] std::size_t size() const override { return size_; }
  void Write(std::size_t offset, std::span<const std::byte> data) override;
  void Read(std::size_t offset, std::span<std::byte> data) override;
  void Fill(std::size_t offset, std::size_t bytes, std::byte value) override;
  [[nodiscard]] std::span<const std::byte> View() override;
  void CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                std::size_t bytes) override;

  // Has the device itself fill it, through its caches, which memset would bypass. Finish the queue
  // before the next use.
  void EnqueueFill(std::size_t offset, std::size_t bytes, std::byte value);

  [[nodiscard]] cl_mem memory() const { return memory_.get(); }

  // The argument's range of this buffer, as a kernel gets it. Null for an empty range at the end.
  [[nodiscard]] OpenClOwned<cl_mem> SubBuffer(const Argument& argument) const;

 private:
  OpenClSession& session_;
  std::size_t size_;
  // PoCL's kernels on the CPU work in the very memory that it is given, and none runs outside
  // Launch::Run. So that memory is used directly, which saves a copy and a wait for PoCL's threads.
  std::optional<HostBuffer> ours_;
  OpenClOwned<cl_mem> memory_;
};

// An image1d_buffer_t, image2d_t or image3d_t with a copy of the argument's range. Even the first
// needs one, since not every driver makes an image of a sub-buffer.
class OpenClTexture {
 public:
  OpenClTexture(OpenClSession& session, const Argument& argument);

  [[nodiscard]] cl_mem image() const { return image_.get(); }
  void Refresh();  // Copies the range again.

 private:
  OpenClSession& session_;
  OpenClBuffer& source_;
  std::size_t offset_;
  std::array<std::size_t, 3> extents_ = {1, 1, 1};
  std::optional<OpenClBuffer> linear_;  // What a 1D image lies over.
  OpenClOwned<cl_mem> image_;
};

}  // namespace tunefleet::agent
