#include <cooperative_groups.h>

// Smooths a ring of n values 16 times in one launch.
__global__ void smooth(float* a, float* b, int n) {
  const auto grid = cooperative_groups::this_grid();
  for (int sweep = 0; sweep < 16; ++sweep) {
    const float* from = sweep % 2 == 0 ? a : b;
    float* to = sweep % 2 == 0 ? b : a;
    for (int i = grid.thread_rank(); i < n; i += grid.num_threads()) {
      to[i] = 0.25f * (from[(i + n - 1) % n] + 2 * from[i] + from[(i + 1) % n]);
    }
    grid.sync();
  }
}
