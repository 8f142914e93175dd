// Sorts N random keys, BITS bits at a time, into a file, and prints the time of its two parts.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char** argv) {
  if (argc != 2) return fputs("usage: radix_sort N\n", stderr), 2;
  const int n = atoi(argv[1]);
  uint32_t* keys = malloc(n * sizeof *keys);
  uint32_t* moved = malloc(n * sizeof *moved);
  for (int i = 0; i < n; ++i) keys[i] = moved[i] = (uint32_t)mrand48();

  enum { kDigits = 1 << BITS };
  double count_ms = 0, move_ms = 0;
  for (int shift = 0; shift < 32; shift += BITS) {
    const double start = now_ms();
    int next[kDigits + 1] = {0};
    for (int i = 0; i < n; ++i) ++next[(keys[i] >> shift) % kDigits + 1];
    for (int digit = 1; digit < kDigits; ++digit) next[digit] += next[digit - 1];
    const double counted = now_ms();
    for (int i = 0; i < n; ++i) moved[next[(keys[i] >> shift) % kDigits]++] = keys[i];
    count_ms += counted - start;
    move_ms += now_ms() - counted;
    uint32_t* const old = keys;
    keys = moved;
    moved = old;
  }

  for (int i = 1; i < n; ++i) {
    if (keys[i - 1] > keys[i]) return printf("{\"wrong\": \"key %d is out of order\"}\n", i), 0;
  }
  FILE* file = fopen("sorted.bin", "wb");
  if (!file || fwrite(keys, sizeof *keys, n, file) != (size_t)n || fclose(file) != 0) return 1;
  printf("{\"sections\": {\"count\": %g, \"move\": %g}}\n", count_ms, move_ms);
}
