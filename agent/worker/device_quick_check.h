#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>

#include "agent/backends/backend.h"
#include "agent/verify/contents.h"
#include "agent/verify/quick_check.h"
#include "agent/worker/spare_memory.h"

namespace tunefleet::agent {

// Runs the quick check on a GPU's memory where it lies, so that only the verdict comes back. What
// it is compared with is kept on the device while there is room.
//
// It gives no answer where the host is quicker or has to do: on a CPU, for a small range, without
// room, or if the device cannot compile for the type.
class DeviceQuickCheck {
 public:
  struct Range {
    Buffer& buffer;
    std::size_t offset;  // A multiple of the element's size.
    std::size_t bytes;
  };

  DeviceQuickCheck(const Device& device, Context& context, SpareMemory& spare)
      : device_(device), context_(context), spare_(spare) {}

  // As QuickCheck, with the start of `right`. Integers are clear only if they are equal.
  [[nodiscard]] std::optional<QuickVerdict> Compare(ElementType type, const Range& got,
                                                    const Contents& right, const Bound& bound);

  // False is no verdict.
  [[nodiscard]] bool Equals(const Range& got, const Contents& right);
  [[nodiscard]] bool IsFilledWith(const Range& got, std::byte value);

 private:
  struct Copy {
    std::weak_ptr<const void> owner;
    SpareBuffer buffer;
  };

  [[nodiscard]] bool Suits(const Range& got) const;
  [[nodiscard]] Buffer* CopyOf(const Contents& contents);
  [[nodiscard]] Program* ProgramFor(ElementType part);
  [[nodiscard]] std::optional<QuickVerdict> Run(ElementType type, const Range& got, Buffer& right,
                                                std::optional<std::byte> fill, const Bound& bound);

  const Device& device_;
  Context& context_;
  SpareMemory& spare_;
  SpareBuffer verdict_;
  std::map<const std::byte*, Copy> copies_;
  std::map<ElementType, std::unique_ptr<Program>> programs_;  // Null if it does not compile.
};

}  // namespace tunefleet::agent
