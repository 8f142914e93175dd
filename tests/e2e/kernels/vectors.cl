#if VECTOR_WIDTH == 1
typedef float floatv;
#elif VECTOR_WIDTH == 2
typedef float2 floatv;
#elif VECTOR_WIDTH == 4
typedef float4 floatv;
#endif

kernel __attribute__((reqd_work_group_size(WG, 1, 1))) void add(global floatv* restrict sum,
                                                                global const floatv* a,
                                                                global const floatv* b, uint n) {
  const size_t i = get_global_id(0);
  if (i < n / VECTOR_WIDTH) sum[i] = a[i] + b[i];
}

kernel void histogram(global const uchar* data, global uint* counts, int n) {
  if (get_global_id(0) < n) atomic_inc(&counts[data[get_global_id(0)]]);
}

kernel void row_means(global REAL* means, global const REAL* matrix, int rows, int cols) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  global const REAL* next = matrix + row * cols;
  REAL sum = 0;
  for (int k = 0; k < cols; ++k) sum += *next++;
  means[row] = sum / cols;
}
