#pragma once

// The index of the first key that is not below `wanted`. It halves the range down to kScan keys,
// and counts the rest.
template <int kScan, bool kBranchless>
int LowerBound(const float* keys, int count, float wanted) {
  int first = 0;
  while (count > kScan) {
    const int half = count / 2;
    if constexpr (kBranchless) {
      first += half * (keys[first + half - 1] < wanted);
      count -= half;
    } else if (keys[first + half - 1] < wanted) {
      first += half;
      count -= half;
    } else {
      count = half;
    }
  }
  int below = 0;
  for (int i = 0; i < count; ++i) below += keys[first + i] < wanted;
  return first + below;
}
