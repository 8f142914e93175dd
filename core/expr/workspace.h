#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "core/expr/limits.h"
#include "core/expr/operand.h"

namespace tunefleet::expr {

// The memory and the allowance of work of one evaluation. Each call throws Error past a limit.
class Workspace {
 public:
  // Frees everything, and restores the allowance.
  void Reset() {
    if (items_ != 0 || bytes_ != 0) memory_.release();
    steps_ = items_ = bytes_ = 0;
  }

  void Spend(std::size_t steps) {
    steps_ += static_cast<std::int64_t>(steps);
    if (steps_ > kMaxExpressionSteps) RefuseSteps();
  }

  // For going through `bytes` of a string, which is much quicker than evaluating a node for each.
  void SpendOnText(std::size_t bytes) { Spend(bytes / 4); }

  // Throws unless NewItems(count) would succeed.
  void RequireRoomFor(std::uint64_t count) const;

  [[nodiscard]] std::span<Operand> NewItems(std::uint64_t count);
  [[nodiscard]] std::span<char> NewText(std::uint64_t bytes);

  [[nodiscard]] std::int64_t steps() const { return steps_; }

 private:
  [[noreturn]] static void RefuseSteps();

  std::array<std::byte, 512> first_block_{};  // So that `x in [1, 2, 4]` allocates nothing.
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
  std::int64_t steps_ = 0;
  std::int64_t items_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace tunefleet::expr
