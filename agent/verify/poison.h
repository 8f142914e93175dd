#pragma once

#include <cstddef>
#include <cstdint>

#include "agent/verify/elements.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// True for a buffer that is filled with poison before a compared run, having no contents of its
// own.
[[nodiscard]] inline bool TakesPoison(const ResolvedArgument& argument) {
  return std::holds_alternative<std::monostate>(argument.contents);
}

[[nodiscard]] inline bool IsPoison(const ResolvedArgument& argument, const std::byte* element,
                                   std::byte poison) {
  return *element == poison && TakesPoison(argument) &&
         AllBytesAre({element, BytesOf(argument.type)}, poison);
}

// The byte for a config's `check`th compared run. For floats it makes a NaN that no arithmetic
// gives. Any integer can be a right output, so integers get two in turn: only an element that was
// never written equals both. A float without NaN gets its two extremes.
[[nodiscard]] inline std::byte PoisonFor(ElementType type, std::uint64_t check) {
  if (!IsInteger(type)) return HasNan(type) || check % 2 == 0 ? std::byte{0xff} : std::byte{0x77};
  return check % 2 == 0 ? std::byte{0xa5} : std::byte{0x5a};
}

// In place of the second poison while outputs are recorded. Arithmetic may leave a NaN as it is,
// but it changes this tiny number.
[[nodiscard]] inline std::byte ProbeFor(ElementType type) {
  return HasNan(type) ? std::byte{0x04} : PoisonFor(type, 1);
}

}  // namespace tunefleet::agent
