#include "core/expr/workspace.h"

#include <fmt/core.h>

#include <memory>
#include <utility>

#include "core/base/error.h"

namespace tunefleet::expr {

void Workspace::RequireRoomFor(std::uint64_t count) const {
  if (std::cmp_less_equal(count, kMaxExpressionItems - items_)) return;
  throw BadInput(fmt::format("its lists hold more than {} items", kMaxExpressionItems));
}

std::span<Operand> Workspace::NewItems(std::uint64_t count) {
  if (count == 0) return {};
  RequireRoomFor(count);
  Spend(count);
  items_ += static_cast<std::int64_t>(count);
  auto* items = static_cast<Operand*>(memory_.allocate(count * sizeof(Operand), alignof(Operand)));
  std::uninitialized_default_construct_n(items, count);
  return {items, count};
}

std::span<char> Workspace::NewText(std::uint64_t bytes) {
  if (bytes == 0) return {};
  if (std::cmp_greater(bytes, kMaxExpressionStringBytes - bytes_)) {
    throw BadInput(fmt::format("its strings hold more than {} bytes", kMaxExpressionStringBytes));
  }
  SpendOnText(bytes);
  bytes_ += static_cast<std::int64_t>(bytes);
  return {static_cast<char*>(memory_.allocate(bytes, 1)), bytes};
}

void Workspace::RefuseSteps() {
  throw BadInput(fmt::format("it takes more than {} steps", kMaxExpressionSteps));
}

}  // namespace tunefleet::expr
