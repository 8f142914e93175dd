#include <cuda_fp16.h>

// C = A B for n by n matrices, from half into float. A block computes a square of C, and each of
// its threads `tile` by `tile` elements of that.
extern "C" __global__ void gemm(float* c, const half* a, const half* b, int n) {
  constexpr int kSide = block * tile;
  extern __shared__ float slices[];
  float* const a_slice = slices;                  // kSide rows of `depth`.
  float* const b_slice = slices + kSide * depth;  // `depth` rows of kSide.
  const int row0 = blockIdx.y * kSide;
  const int column0 = blockIdx.x * kSide;

  float sum[tile][tile] = {};
  for (int k0 = 0; k0 < n; k0 += depth) {
    for (int i = threadIdx.y * block + threadIdx.x; i < kSide * depth; i += block * block) {
      a_slice[i] = __half2float(a[(row0 + i / depth) * n + k0 + i % depth]);
      b_slice[i] = __half2float(b[(k0 + i / kSide) * n + column0 + i % kSide]);
    }
    __syncthreads();
#pragma unroll loop_unroll_factor_k
    for (int k = 0; k < depth; ++k) {
      for (int y = 0; y < tile; ++y) {
        for (int x = 0; x < tile; ++x) {
          sum[y][x] += a_slice[(y * block + threadIdx.y) * depth + k] *
                       b_slice[k * kSide + x * block + threadIdx.x];
        }
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < tile; ++y) {
    for (int x = 0; x < tile; ++x) {
      c[(row0 + y * block + threadIdx.y) * n + column0 + x * block + threadIdx.x] = sum[y][x];
    }
  }
}
