#pragma once

#include <cstddef>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// Memory of its own pages, between two that cannot be touched: a kernel that runs past the guard
// zones crashes, rather than damaging the worker.
class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(std::size_t bytes);
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() override;

  [[nodiscard]] std::size_t size() const override { return size_; }
  void Write(std::size_t offset, std::span<const std::byte> data) override;
  void Read(std::size_t offset, std::span<std::byte> data) override;
  void Fill(std::size_t offset, std::size_t bytes, std::byte value) override;
  [[nodiscard]] std::span<const std::byte> View() override { return Range(0, size_); }
  [[nodiscard]] std::uint64_t address() const override;
  void CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                std::size_t bytes) override;

  // Refuses a range that does not lie within the buffer.
  [[nodiscard]] std::span<std::byte> Range(std::size_t offset, std::size_t bytes);

 private:
  std::size_t size_;
  std::size_t page_bytes_;
  std::span<std::byte> mapping_;
};

}  // namespace tunefleet::agent
