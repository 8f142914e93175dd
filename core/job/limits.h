#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace tunefleet {

// What one job may ask for (docs/limits.md). Past a limit it is refused with an Error.

inline constexpr std::size_t kMaxMessageBytes = std::size_t{64} << 20;  // Any message on the wire.
inline constexpr std::size_t kMaxJobBytes = std::size_t{56} << 20;  // Leaves room for an envelope.
inline constexpr std::size_t kMaxJobFileBytes = std::size_t{8} << 20;

// The kernel's, the reference's and a command's files together.
inline constexpr std::size_t kMaxSourceBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxSourceFiles = 16'384;

inline constexpr std::int64_t kMaxDataFileBytes = std::int64_t{64} << 30;
inline constexpr std::size_t kMaxDataFiles = 16'384;
inline constexpr std::int64_t kMaxBufferBytes = std::int64_t{1} << 40;
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 10;  // A struct or array by value.
inline constexpr std::size_t kMaxTensorMapRank = 5;

inline constexpr std::size_t kMaxParameterValues = 100'000;  // Of one parameter.
inline constexpr std::size_t kMaxJobValues = 1'000'000;      // Of all parameters together.
inline constexpr std::size_t kMaxWorkloads = 4'096;          // Times the specializations.
inline constexpr std::size_t kMaxWorkloadNames = 64;

// Of each other list: constraints, arguments, steps, options, metrics, ...
inline constexpr std::size_t kMaxListItems = 1'024;

inline constexpr std::size_t kMaxNameBytes = 256;
inline constexpr std::size_t kMaxTextBytes = 4'096;  // A string value, path, option or entry point.

inline constexpr std::chrono::hours kMaxDuration{24 * 365};
inline constexpr std::int32_t kMaxSamples = 1'000'000;

}  // namespace tunefleet
