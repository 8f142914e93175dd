// x=1 is the fastest, x=2 is wrong and x=3 does not compile.
#if x == 3
#error not this one
#endif

float pick(int* out) {
  *out = x == 2 ? 8 : 7;
  return x == 1 ? 1 : 2;
}
