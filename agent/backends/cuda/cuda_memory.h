#pragma once

#include <cstddef>

#include "agent/backends/backend.h"
#include "agent/backends/cuda/session.h"

namespace tunefleet::agent {

class CudaBuffer final : public Buffer {
 public:
  CudaBuffer(const CudaSession& session, std::size_t bytes);

  [[nodiscard]] std::size_t size() const override { return size_; }
  void Write(std::size_t offset, std::span<const std::byte> data) override;
  void Read(std::size_t offset, std::span<std::byte> data) override;
  void Fill(std::size_t offset, std::size_t bytes, std::byte value) override;
  void CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                std::size_t bytes) override;

  [[nodiscard]] std::uint64_t address() const override { return start_; }

 private:
  const CudaSession& session_;
  std::size_t size_;
  CudaOwned<CUdeviceptr> memory_;
  CUdeviceptr start_ = 0;
};

// The argument's range of its buffer, for tex1Dfetch; or a copy of it in an array, for tex2D and
// tex3D. Elements of 64 bits are fetched as int2, complex64 as float2, complex128 as int4, float16
// as float and bfloat16 as unsigned short.
class CudaTexture {
 public:
  CudaTexture(const CudaSession& session, const Argument& argument);

  [[nodiscard]] CUtexObject handle() const { return object_.get(); }

  void Refresh() const;  // Copies the range into the array, if there is one.

 private:
  const CudaSession& session_;
  CudaOwned<CUarray> array_;
  CUDA_MEMCPY3D copy_{};
  CudaOwned<CUtexObject> object_;
};

}  // namespace tunefleet::agent
