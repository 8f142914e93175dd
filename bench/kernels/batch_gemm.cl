// C (m by n) = A (m by k) times B (k by n), for any m. A work-item computes `rows` rows of `vectors`
// vectors of `lanes` floats, and takes `depth` steps along k at a time.

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#define VECTOR JOIN(float, lanes)
#define LOAD JOIN(vload, lanes)
#define STORE JOIN(vstore, lanes)

__kernel void gemm(__global float* c, __global const float* a, __global const float* b, int m, int n,
                   int k) {
  const int left = get_global_id(0) * vectors * lanes;
  const int top = get_global_id(1) * rows;
  if (top >= m) return;

  VECTOR sums[rows][vectors];
#pragma unroll
  for (int y = 0; y < rows; ++y) {
#pragma unroll
    for (int x = 0; x < vectors; ++x) sums[y][x] = 0;
  }
  for (int first = 0; first < k; first += depth) {
#pragma unroll
    for (int step = 0; step < depth; ++step) {
      const int i = first + step;
#pragma unroll
      for (int y = 0; y < rows; ++y) {
        const float factor = a[min(top + y, m - 1) * k + i];
#pragma unroll
        for (int x = 0; x < vectors; ++x) sums[y][x] += factor * LOAD(x, b + i * n + left);
      }
    }
  }
#pragma unroll
  for (int y = 0; y < rows; ++y) {
#pragma unroll
    for (int x = 0; x < vectors; ++x) {
      if (top + y < m) STORE(sums[y][x], x, c + (top + y) * n + left);
    }
  }
}
