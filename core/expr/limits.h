#pragma once

#include <cstddef>
#include <cstdint>

namespace tunefleet {

// What one expression may ask for. Past a limit it is refused with an Error.
inline constexpr std::size_t kMaxExpressionBytes = 65'536;
inline constexpr int kMaxExpressionDepth =
    100;  // Nested brackets, signs and comprehension clauses.

// For one evaluation.
inline constexpr std::int64_t kMaxExpressionSteps = 10'000'000;
inline constexpr std::int64_t kMaxExpressionItems = 2'000'000;         // In all its lists together.
inline constexpr std::int64_t kMaxExpressionStringBytes = 16'000'000;  // In all its strings.

}  // namespace tunefleet
