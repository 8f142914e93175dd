// Transposes an n by n matrix. A thread moves a square of `tile` by `tile` elements.
__kernel void transpose(__global float* restrict out, __global const float* restrict matrix, int n) {
  const int left = get_global_id(0) * tile;
  const int top = get_global_id(1) * tile;
  if (left >= n) return;
  for (int y = top; y < top + tile; ++y) {
    for (int x = left; x < left + tile; ++x) out[x * n + y] = matrix[y * n + x];
  }
}
