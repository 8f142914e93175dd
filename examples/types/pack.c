#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PACK(column)                                                           \
  for (int i = first; i < end; ++i) {                                          \
    memcpy(rows + (size_t)i * row_bytes + offset, &column[i], sizeof *column); \
  }                                                                            \
  offset += sizeof *column

// Turns the columns of a table into packed rows, `chunk` rows at a time. C has no portable 16-bit
// floats, and their bits are all that is needed here.
void pack(uint8_t* rows, int n, int row_bytes, const bool* b, const int8_t* i8, const int16_t* i16,
          const int32_t* i32, const int64_t* i64, const uint8_t* u8, const uint16_t* u16,
          const uint32_t* u32, const uint64_t* u64, const uint16_t* f16, const uint16_t* bf16,
          const float* f32, const double* f64, const float complex* c64,
          const double complex* c128) {
  for (int first = 0; first < n; first += chunk) {
    const int end = n - first < chunk ? n : first + chunk;
    size_t offset = 0;
    PACK(b);
    PACK(i8);
    PACK(i16);
    PACK(i32);
    PACK(i64);
    PACK(u8);
    PACK(u16);
    PACK(u32);
    PACK(u64);
    PACK(f16);
    PACK(bf16);
    PACK(f32);
    PACK(f64);
    PACK(c64);
    PACK(c128);
  }
}
