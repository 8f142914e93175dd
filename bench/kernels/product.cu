// C = A B for n by n matrices. Each thread computes `tile_y` by `tile_x` elements.
extern "C" __global__ void product(float* c, const float* a, const float* b, int n) {
  const int row = (blockIdx.y * block + threadIdx.y) * tile_y;
  const int column = (blockIdx.x * block + threadIdx.x) * tile_x;
  float sum[tile_y][tile_x] = {};
#pragma unroll loop_unroll_factor_k
  for (int k = 0; k < n; ++k) {
    for (int y = 0; y < tile_y; ++y) {
      for (int x = 0; x < tile_x; ++x) sum[y][x] += a[(row + y) * n + k] * b[k * n + column + x];
    }
  }
  for (int y = 0; y < tile_y; ++y) {
    for (int x = 0; x < tile_x; ++x) c[(row + y) * n + column + x] = sum[y][x];
  }
}
