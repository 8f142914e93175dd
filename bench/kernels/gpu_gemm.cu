// C = A B for n by n matrices. Each thread computes `rows` by `columns` elements.
extern "C" __global__ void gemm(float* c, const float* a, const float* b, int n) {
  constexpr int kHeight = block_y * rows, kWidth = block_x * columns, kDepth = 16;
  __shared__ float a_slice[kHeight][kDepth];
  __shared__ float b_slice[kDepth][kWidth];
  const int row0 = blockIdx.y * kHeight, column0 = blockIdx.x * kWidth;
  const int me = threadIdx.y * block_x + threadIdx.x;

  float sum[rows][columns] = {};
  for (int k0 = 0; k0 < n; k0 += kDepth) {
    for (int i = me; i < kHeight * kDepth; i += block_x * block_y) {
      a_slice[i / kDepth][i % kDepth] = a[(row0 + i / kDepth) * n + k0 + i % kDepth];
    }
    for (int i = me; i < kDepth * kWidth; i += block_x * block_y) {
      b_slice[i / kWidth][i % kWidth] = b[(k0 + i / kWidth) * n + column0 + i % kWidth];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; ++x) {
          sum[y][x] += a_slice[y * block_y + threadIdx.y][k] * b_slice[k][x * block_x + threadIdx.x];
        }
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      c[(row0 + y * block_y + threadIdx.y) * n + column0 + x * block_x + threadIdx.x] = sum[y][x];
    }
  }
}
