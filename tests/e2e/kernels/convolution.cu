#ifndef kernel_tuner
#define block_size_x 32
#define block_size_y 4
#define tile_size_y 2
#define filter_width 3
#endif

__constant__ float weights[filter_width * filter_width];

extern "C" {
__global__ void convolve(float* out, const float* in, const int width, const int height) {
  const int x = blockIdx.x * block_size_x + threadIdx.x;
  const int y0 = (blockIdx.y * block_size_y + threadIdx.y) * tile_size_y;
  if (x >= width || y0 >= height) return;
  for (int y = y0; y < y0 + tile_size_y; y++) {
    float sum = 0;
#pragma unroll loop_unroll_factor
    for (int i = 0; i < filter_width; i++)
      for (int j = 0; j < filter_width; j++)
#if use_ldg == 1
        sum += weights[i * filter_width + j] * __ldg(&in[(y + i) * (width + 2) + x + j]);
#else
        sum += weights[i * filter_width + j] * in[(y + i) * (width + 2) + x + j];
#endif
    out[y * width + x] = sum;
  }
}
}
