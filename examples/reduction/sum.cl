// Writes one sum for each work-group, whose size is a power of two.
__kernel void sum(__global float* sums, __global const float* x, int n, __local float* partial) {
  const int t = get_local_id(0);
  float own = 0.0f;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) own += x[i];
  partial[t] = own;
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) partial[t] += partial[t + step];
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}
