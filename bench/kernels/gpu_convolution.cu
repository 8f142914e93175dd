// A 9 by 9 convolution. `image` is 8 wider and higher than `out`. Each thread computes `rows` pixels
// of one column.
extern "C" __global__ void convolve(float* out, const float* __restrict__ image,
                                    const float* __restrict__ weights, int n) {
  constexpr int kTaps = 9;
  const int x = blockIdx.x * block_x + threadIdx.x;
  const int y0 = (blockIdx.y * block_y + threadIdx.y) * rows;
  float sum[rows] = {};
  for (int dx = 0; dx < kTaps; ++dx) {
#pragma unroll
    for (int y = 0; y < rows + kTaps - 1; ++y) {
      const float pixel = image[(y0 + y) * (n + kTaps - 1) + x + dx];
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        if (y >= row && y - row < kTaps) sum[row] += pixel * weights[(y - row) * kTaps + dx];
      }
    }
  }
  for (int row = 0; row < rows; ++row) out[(y0 + row) * n + x] = sum[row];
}
