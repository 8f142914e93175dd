// A whole program: __global__ void in_a_comment(int* p) {}
#include <cuda.h>

#include <iostream>
#include <vector>
using namespace std;

__global__ void block_sums(const float* in, float* sums, unsigned int n) {
  extern __shared__ float partial[];
  const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  partial[t] = i < n ? in[i] : 0;
  for (unsigned step = blockDim.x / 2; step > 0; step >>= 1) {
    __syncthreads();
    if (t < step) partial[t] += partial[t + step];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

int main() {
  vector<float> host(1024, 1);
  float* device;
  cudaMalloc(&device, 2 * host.size() * sizeof(float));
  block_sums<<<4, 256, 1024>>>(device, device + 1024, 1024);
  cout << "done" << endl;
}
