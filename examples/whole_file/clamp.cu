// A program that also builds by itself: nvcc -std=c++20 --expt-relaxed-constexpr clamp.cu

#include <algorithm>
#include <cstdio>
#include <vector>

namespace {

template <int kItems>
__global__ void clamp(float* y, const float* x, int n) {
  const int first = blockIdx.x * blockDim.x * kItems + threadIdx.x;
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const int i = first + item * blockDim.x;
    if (i < n) y[i] = std::min(std::max(x[i], 0.25f), 0.75f);
  }
}

}  // namespace

int main() {
  std::vector<float> numbers(1024, 2.0f);
  const size_t bytes = numbers.size() * sizeof(float);
  float* data = nullptr;
  if (cudaMalloc(&data, bytes) != cudaSuccess) return 1;
  cudaMemcpy(data, numbers.data(), bytes, cudaMemcpyHostToDevice);
  clamp<4><<<1, 256>>>(data, data, 1024);
  cudaMemcpy(numbers.data(), data, bytes, cudaMemcpyDeviceToHost);
  std::printf("%g\n", numbers.back());
}
