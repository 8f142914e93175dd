void sort16(int* k);  // Generated.

void order(int* low, int* high) {
  const int smaller = min(*low, *high);
  *high = max(*low, *high);
  *low = smaller;
}

// Sorts each row of 16 keys in place.
__kernel void sort_rows(__global int* keys) {
  __global int* row = keys + 16 * get_global_id(0);
  int k[16];
  for (int i = 0; i < 16; ++i) k[i] = row[i];
  sort16(k);
  for (int i = 0; i < 16; ++i) row[i] = k[i];
}
