// A 9 by 9 filter over an n by n image, which has a border of 4. Each thread computes `tile_y` rows
// of `tile_x` vectors.
#define SIDE 9
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

#if lanes == 1
typedef float floats;
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#else
typedef JOIN(float, lanes) floats;
#define LOAD(from) JOIN(vload, lanes)(0, from)
#define STORE(value, to) JOIN(vstore, lanes)(value, 0, to)
#endif

__kernel void convolve(__global float* restrict out, __global const float* restrict image,
                       __global const float* restrict weights, int n) {
  const int x = get_global_id(0) * tile_x * lanes;
  const int y = get_global_id(1) * tile_y;
  const int pitch = n + SIDE - 1;
  floats sums[tile_y][tile_x] = {{0}};
#pragma unroll 1
  for (int dy = 0; dy < SIDE; ++dy) {
#pragma unroll unroll_by
    for (int dx = 0; dx < SIDE; ++dx) {
      const float weight = weights[dy * SIDE + dx];
      __global const float* corner = image + (y + dy) * pitch + x + dx;
#pragma unroll
      for (int i = 0; i < tile_y; ++i) {
#pragma unroll
        for (int j = 0; j < tile_x; ++j) sums[i][j] += weight * LOAD(corner + i * pitch + j * lanes);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < tile_y; ++i) {
#pragma unroll
    for (int j = 0; j < tile_x; ++j) STORE(sums[i][j], out + (y + i) * n + x + j * lanes);
  }
}
