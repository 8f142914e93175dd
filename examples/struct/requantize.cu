#include <cuda_fp8.h>

struct Params {
  __nv_fp8_e4m3* out;
  const unsigned char* weights;  // Two 4-bit floats in each byte.
  const float* bias;             // May be null.
  int n;
  float4 scales;  // One for each place in a group of four.
};

__device__ float FromE2M1(unsigned bits) {
  const unsigned exponent = bits >> 1 & 3, half = bits & 1;
  const float size = exponent == 0 ? 0.5f * half : (2 + half) * (1 << exponent) * 0.25f;
  return bits & 8 ? -size : size;
}

// Widens 4-bit weights to 8-bit floats.
__global__ void requantize(Params p) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * 2 * pairs;
#pragma unroll
  for (int i = first; i < first + 2 * pairs; ++i) {
    if (i >= p.n) return;
    const float4 s = p.scales;
    const float scale = i & 2 ? (i & 1 ? s.w : s.z) : (i & 1 ? s.y : s.x);
    const float weight = FromE2M1(p.weights[i / 2] >> 4 * (i & 1));
    p.out[i] = __nv_fp8_e4m3(scale * weight + (p.bias ? p.bias[i] : 0.0f));
  }
}
