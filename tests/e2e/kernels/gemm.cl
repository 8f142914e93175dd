#define RTS (TS / WPT)

__kernel void gemm(const int M, const int N, const int K, const __global float* A,
                   const __global float* B, __global float* C) {
  const int row = get_local_id(0), column = get_local_id(1);
  const int global_row = TS * get_group_id(0) + row;
  const int global_column = TS * get_group_id(1) + column;
  __local float a[TS][TS];
  __local float b[TS][TS];
  float sums[WPT];
  for (int w = 0; w < WPT; w++) sums[w] = 0.0f;
  for (int t = 0; t < K / TS; t++) {
    for (int w = 0; w < WPT; w++) {
      a[column + w * RTS][row] = A[(TS * t + column + w * RTS) * M + global_row];
      b[column + w * RTS][row] = B[(global_column + w * RTS) * K + TS * t + row];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TS; k++) {
      for (int w = 0; w < WPT; w++) sums[w] += a[k][row] * b[column + w * RTS][k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int w = 0; w < WPT; w++) C[(global_column + w * RTS) * M + global_row] = sums[w];
}
