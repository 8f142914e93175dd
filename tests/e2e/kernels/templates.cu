#include <cstddef>

#define INPUT(type) const type* __restrict__

namespace demo {

template <typename T>
__device__ __forceinline__ void put(T* to, size_t at, T value) {
  to[at] = value;
}

template <typename T, int BLOCK_SIZE, int ITEMS_PER_THREAD = 4, bool kNegate = false>
__global__ __launch_bounds__(BLOCK_SIZE, 1) void scale(T* out, INPUT(T) in, T factor, size_t len) {
  const size_t first = static_cast<size_t>(blockIdx.x) * BLOCK_SIZE * ITEMS_PER_THREAD;
#pragma unroll
  for (int j = 0; j < ITEMS_PER_THREAD; ++j) {
    const size_t i = first + j * BLOCK_SIZE + threadIdx.x;
    if (i < len) put(out, i, kNegate ? -(in[i] * -factor) : in[i] * factor);
  }
}

__global__ void copy4(float* out, const float4* in, unsigned count) {
  for (unsigned i = threadIdx.x + blockIdx.x * blockDim.x; i < count; i += STRIDE * gridDim.x) {
    reinterpret_cast<float4*>(out)[i] = in[i];
  }
}

}  // namespace demo
