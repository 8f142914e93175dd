#include <stddef.h>

static inline int least(int a, int b) { return a < b ? a : b; }

void multiply(int n, double c[n][n], const double* restrict a, const double* restrict b) {
  int i, j, k;
  for (int k0 = 0; k0 < n; k0 += BLOCK_K)
    for (i = 0; i < n; i++)
      for (k = k0; k < least(k0 + BLOCK_K, n); k++)
        for (j = 0; j < n; j++) c[i][j] += a[i * n + k] * b[k * n + j];
}
