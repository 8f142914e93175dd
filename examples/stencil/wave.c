#include <omp.h>

static int min(int a, int b) { return a < b ? a : b; }

// One step of the 2D wave equation, fourth order in space, on n by n points inside a halo of two.
// `u` holds the step before `now` and becomes the step after it. Returns its time in milliseconds,
// without that of waking the threads.
float wave_step(float* u, const float* now, const float* courant2, int n, int rows, int columns) {
  const int pitch = n + 4;
  double start = 0;
#pragma omp parallel
  {
#pragma omp barrier
#pragma omp single
    start = omp_get_wtime();
#pragma omp for collapse(2) schedule(static)
    for (int y0 = 0; y0 < n; y0 += rows) {
      for (int x0 = 0; x0 < n; x0 += columns) {
        const int x1 = min(x0 + columns, n);
        for (int y = y0; y < min(y0 + rows, n); ++y) {
#pragma omp simd
          for (int x = x0; x < x1; ++x) {
            const int at = (y + 2) * pitch + x + 2;
            const float* p = now + at;
            const float near = p[-1] + p[1] + p[-pitch] + p[pitch];
            const float far = p[-2] + p[2] + p[-2 * pitch] + p[2 * pitch];
            const float laplacian = -5.0f * *p + 4.0f / 3.0f * near - 1.0f / 12.0f * far;
            u[at] = 2.0f * *p - u[at] + courant2[at] * laplacian;
          }
        }
      }
    }
  }
  return (float)((omp_get_wtime() - start) * 1e3);
}
