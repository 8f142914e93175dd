#include <omp.h>

// C = A * B for square row-major matrices, in tiles. Returns its time in milliseconds, as Kernel
// Tuner requires of a C function.
float multiply(float* __restrict c, const float* __restrict a, const float* __restrict b, int n) {
  const double start = omp_get_wtime();
#pragma omp parallel for schedule(static)
  for (int i0 = 0; i0 < n; i0 += tile_i) {
    for (int i = i0 * n; i < (i0 + tile_i) * n; ++i) c[i] = 0;
    for (int k0 = 0; k0 < n; k0 += tile_k) {
      for (int j0 = 0; j0 < n; j0 += tile_j) {
        for (int i = i0; i < i0 + tile_i; ++i) {
          for (int k = k0; k < k0 + tile_k; ++k) {
#pragma omp simd
            for (int j = 0; j < tile_j; ++j) c[i * n + j0 + j] += a[i * n + k] * b[k * n + j0 + j];
          }
        }
      }
    }
  }
  return (float)((omp_get_wtime() - start) * 1e3);
}
