// y = A x for a matrix in compressed sparse rows. `lanes` work-items share each row.
__kernel void spmv(__global float* y, __global const int* starts, __global const int* columns,
                   __global const float* values, __global const float* x, int rows) {
  __local float partial[block];
  const int t = get_local_id(0);
  const int row = get_global_id(0) / lanes;
  float sum = 0.0f;
  if (row < rows) {
    for (int i = starts[row] + t % lanes; i < starts[row + 1]; i += lanes) {
      sum += values[i] * x[columns[i]];
    }
  }
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row >= rows || t % lanes != 0) return;
  for (int lane = 1; lane < lanes; ++lane) sum += partial[t + lane];
  y[row] = sum;
}
