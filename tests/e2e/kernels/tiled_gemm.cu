#ifndef TILE
#define TILE 16
#endif
#define AT(m, row, column, pitch) m[(row) * (pitch) + (column)]

__global__ void __launch_bounds__(TILE* TILE)
    gemm(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float a[TILE][TILE], b[TILE][TILE + 1];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  float sum = 0.f;
  for (int t = 0; t < (K + TILE - 1) / TILE; ++t) {
    a[ty][tx] = row < M && t * TILE + tx < K ? AT(A, row, t * TILE + tx, K) : 0.f;
    b[ty][tx] = column < N && t * TILE + ty < K ? AT(B, t * TILE + ty, column, N) : 0.f;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; k++) sum += a[ty][k] * b[k][tx];
    __syncthreads();
  }
  if (row < M && column < N) AT(C, row, column, N) = sum;
}
