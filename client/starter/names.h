#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tunefleet::starter {

// What people mean by the name that they give to a macro or a scalar.
struct Meaning {
  enum Kind : std::uint8_t {
    kBlock,    // BLOCK_SIZE, block_size_x, WG, THREADS_PER_BLOCK
    kTile,     // TILE, TS, BK
    kFactor,   // UNROLL, WPT, items_per_thread
    kWidth,    // VECTOR_WIDTH, VW
    kFlag,     // USE_SHARED
    kSize,     // n, width, num_rows
    kSetting,  // radius, iterations: part of the problem, but small.
    kIndex,    // Of a type: IndexT.
    kClass,    // Of a type: SmemLayout.
    kDebug,
    kOther,
  };

  [[nodiscard]] bool is_tuned() const { return kind < kSize; }

  Kind kind = kOther;
  std::int64_t usual = 1;
  std::optional<std::size_t> axis = {};  // 0 for BLOCK_X and `width`, 1 for blockDimY and `rows`.
};

[[nodiscard]] Meaning MeaningOf(std::string_view name);

}  // namespace tunefleet::starter
