__constant__ float filter[taps * taps];

// `in` is taps - 1 wider and higher than `out`. Each thread computes `rows` pixels of one column.
extern "C" __global__ void convolve(float* out, const float* __restrict__ in, int n) {
  const int x = blockIdx.x * block_x + threadIdx.x;
  const int y0 = (blockIdx.y * block_y + threadIdx.y) * rows;
  if (x >= n || y0 >= n) return;
  float sum[rows] = {};
#pragma unroll
  for (int y = 0; y < rows + taps - 1; ++y) {
#pragma unroll
    for (int dx = 0; dx < taps; ++dx) {
      const float pixel = in[(y0 + y) * (n + taps - 1) + x + dx];
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        if (y >= row && y - row < taps) sum[row] += pixel * filter[(y - row) * taps + dx];
      }
    }
  }
  for (int row = 0; row < rows; ++row) out[(y0 + row) * n + x] = sum[row];
}
