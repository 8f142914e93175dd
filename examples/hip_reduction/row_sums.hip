#include <hip/hip_runtime.h>

// A block sums one row. Each thread keeps `unroll` partial sums, so that as many loads are in flight.
template <typename T>
__global__ void __launch_bounds__(block) row_sums(T* sums, const T* matrix, int columns) {
  const T* row = matrix + static_cast<size_t>(blockIdx.x) * columns;
  T partial[unroll] = {};
  for (int first = threadIdx.x; first < columns; first += block * unroll) {
#pragma unroll
    for (int i = 0; i < unroll; ++i) {
      const int column = first + i * block;
      if (column < columns) partial[i] += row[column];
    }
  }
  T sum = 0;
  for (int i = 0; i < unroll; ++i) sum += partial[i];

  __shared__ T shares[block];
  shares[threadIdx.x] = sum;
  for (int width = block / 2; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width) shares[threadIdx.x] += shares[threadIdx.x + width];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = shares[0];
}
