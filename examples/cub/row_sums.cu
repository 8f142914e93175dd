#include <cub/block/block_reduce.cuh>

namespace rows {

// Each block sums one row.
template <typename T, int block_size, cub::BlockReduceAlgorithm algorithm>
__global__ void sum(T* sums, const T* x, int columns) {
  using Reduce = cub::BlockReduce<T, block_size, algorithm>;
  __shared__ typename Reduce::TempStorage storage;
  T own = 0;
  for (int i = threadIdx.x; i < columns; i += block_size) own += x[blockIdx.x * columns + i];
  const T total = Reduce(storage).Sum(own);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

}  // namespace rows
