#pragma once

#include <cstddef>

#include "agent/backends/backend.h"
#include "agent/backends/gpu/session.h"

namespace tunefleet::agent {

class GpuBuffer final : public Buffer {
 public:
  GpuBuffer(const GpuSession& session, std::size_t bytes);

  [[nodiscard]] std::size_t size() const override { return size_; }
  void Write(std::size_t offset, std::span<const std::byte> data) override;
  void Read(std::size_t offset, std::span<std::byte> data) override;
  void Fill(std::size_t offset, std::size_t bytes, std::byte value) override;
  void CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                std::size_t bytes) override;

  [[nodiscard]] std::uint64_t address() const override { return start_; }

 private:
  const GpuSession& session_;
  std::size_t size_;
  GpuOwned<GpuAddress> memory_;
  GpuAddress start_ = 0;
};

}  // namespace tunefleet::agent
