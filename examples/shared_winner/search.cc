#include "lower_bound.h"

extern "C" void search(int* found, const float* keys, int n, const float* wanted, int queries) {
  for (int i = 0; i < queries; ++i) found[i] = LowerBound<scan, branchless>(keys, n, wanted[i]);
}
