#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "agent/verify/contents.h"
#include "agent/verify/quick_check.h"
#include "core/job/element_type.h"

namespace tunefleet::agent {

// For messages: with as many digits as tell two values of the type apart.
[[nodiscard]] std::string ElementText(ElementType type, const std::byte* element);

// An element of any type as a number. Only a complex type has an imaginary part.
[[nodiscard]] std::complex<double> LoadComplex(ElementType type, const std::byte* element);

// Ascending, with NaN last and complex numbers by their real part first.
void SortElements(ElementType type, std::span<std::byte> elements);

// True if every one of `bytes` is `value`.
[[nodiscard]] bool AllBytesAre(std::span<const std::byte> bytes, std::byte value);

// Data that may be on a device and too large to copy at once.
struct ChunkedData {
  using Visit = std::function<void(std::size_t offset, std::span<const std::byte> chunk)>;

  // `contents` must outlive it.
  [[nodiscard]] static ChunkedData Of(const Contents& contents);

  // Visits all of it in order, in chunks of whole elements. Calls do not nest.
  void ForEach(const Visit& visit) const;

  std::size_t size = 0;  // In bytes.
  std::function<void(std::size_t offset, std::span<std::byte> into)> read;
  std::span<const std::byte> view{};  // If it needs no copying. At least `size` bytes.

  // If set, it checks as many bytes as both have where they lie, or says that it cannot.
  std::function<std::optional<QuickVerdict>(const Contents& right, const Bound& bound)>
      quick_check{};
};

}  // namespace tunefleet::agent
