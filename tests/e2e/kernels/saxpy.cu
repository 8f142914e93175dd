#include <cuda_runtime.h>

extern "C" __global__ void saxpy(int n, float a /* the factor */, const float* __restrict__ x,
                                 float* __restrict__ y) {  // y = a x + y
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
