// Sums the first terms of a geometric series for each element: much arithmetic, little traffic.
extern "C" __global__ void polynomial(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 1.0f;
#pragma unroll loop_unroll_factor
  for (int term = 0; term < 1024; ++term) sum = fmaf(sum, x[i], 1.0f);
  y[i] = sum;
}
