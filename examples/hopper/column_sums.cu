#include <cooperative_groups.h>
#include <cuda.h>

#include <cuda/barrier>
#include <cuda/ptx>

// A cluster sums 32 columns. Its blocks fetch tiles of ROWS rows in turn, and the first block adds
// up their sums from their shared memory.
__global__ void column_sums(float* sums, const __grid_constant__ CUtensorMap x, int m, int n) {
  __shared__ alignas(128) float tile[ROWS][32];
  __shared__ float partial[32];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
  const auto cluster = cooperative_groups::this_cluster();
  const int blocks = cluster.num_blocks(), rank = cluster.block_rank();
  if (threadIdx.x == 0) init(&arrived, 1);

  float sum = 0;
  bool parity = false;
  for (int row = rank * ROWS; row < m; row += blocks * ROWS, parity = !parity) {
    cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
    __syncthreads();
    if (threadIdx.x == 0) {
      const int at[2] = {int(blockIdx.y * 32), row};
      cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, tile, &x,
                                      at, cuda::device::barrier_native_handle(arrived));
      (void)cuda::device::barrier_arrive_tx(arrived, 1, sizeof tile);
    }
    arrived.wait_parity(parity);
    for (int i = 0; i < ROWS; ++i) sum += tile[i][threadIdx.x];
  }
  partial[threadIdx.x] = sum;
  cluster.sync();
  const int column = blockIdx.y * 32 + threadIdx.x;
  if (rank == 0 && column < n) {
    for (int i = 1; i < blocks; ++i) sum += cluster.map_shared_rank(partial, i)[threadIdx.x];
    sums[column] = sum;
  }
  cluster.sync();
}
