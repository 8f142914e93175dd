#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// What people mean by the names that they give to macros and scalars.
namespace tunefleet::starter {

enum class NameKind : std::uint8_t {
  kBlock,    // BLOCK_SIZE, block_size_x, WG, THREADS_PER_BLOCK
  kTile,     // TILE, TS, BK
  kFactor,   // UNROLL, WPT, items_per_thread
  kWidth,    // VECTOR_WIDTH, VW
  kFlag,     // USE_SHARED
  kSize,     // n, width, num_rows
  kSetting,  // radius, iterations: part of the problem, but small.
  kOther,
};

[[nodiscard]] NameKind KindOfName(std::string_view name);

// Whether names of this kind are usually tuned.
[[nodiscard]] constexpr bool IsTuned(NameKind kind) { return kind < NameKind::kSize; }

// Also a bare WIDTH.
[[nodiscard]] bool IsWidthName(std::string_view name);

// 0 for BLOCK_X and `width`, 1 for blockDimY and `rows`.
[[nodiscard]] std::optional<std::size_t> AxisOfName(std::string_view name);

// For a name of kSetting.
[[nodiscard]] std::int64_t UsualSetting(std::string_view name);

}  // namespace tunefleet::starter
