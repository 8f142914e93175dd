#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>

namespace tunefleet::space {

// Bounds the work of counting one space. It counts steps rather than time, so that every machine
// accepts the same spaces.
class Budget {
 public:
  // Caught where the constraint at fault is known, and turned into an Error.
  struct Exhausted : std::exception {};

  // A step is one node of an expression, some nanoseconds.
  void Spend(std::int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) throw Exhausted();
  }

  // For the entries of one table or diagram, of some tens of bytes each.
  static void RequireRoomFor(std::size_t entries) {
    if (entries > kMaxEntries) throw Exhausted();
  }

 private:
  static constexpr std::size_t kMaxEntries = 4'000'000;

  std::int64_t steps_left_ = 400'000'000;
};

}  // namespace tunefleet::space
