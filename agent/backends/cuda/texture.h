#pragma once

#include "agent/backends/backend.h"
#include "agent/backends/cuda/cuda_card.h"

namespace tunefleet::agent {

// The argument's range of its buffer, for tex1Dfetch; or a copy of it in an array, for tex2D and
// tex3D. Elements of 64 bits are fetched as int2, complex64 as float2, complex128 as int4, float16
// as float and bfloat16 as unsigned short.
class CudaTexture {
 public:
  CudaTexture(const GpuSession& session, const Argument& argument);

  [[nodiscard]] CUtexObject handle() const { return object_.get(); }

  void Refresh() const;  // Copies the range into the array, if there is one.

 private:
  const GpuSession& session_;
  GpuOwned<CUarray> array_;
  CUDA_MEMCPY3D copy_{};
  GpuOwned<CUtexObject> object_;
};

}  // namespace tunefleet::agent
