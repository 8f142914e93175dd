#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace tunefleet {

// Counts that stop at this value instead of wrapping.
inline constexpr std::uint64_t kSaturated = std::numeric_limits<std::uint64_t>::max();

[[nodiscard]] inline std::uint64_t SaturatingSum(std::uint64_t left, std::uint64_t right) {
  return left > kSaturated - right ? kSaturated : left + right;
}

[[nodiscard]] inline std::uint64_t SaturatingProduct(std::uint64_t left, std::uint64_t right) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? kSaturated : product;
}

// An exact count of any size.
class BigCount {
 public:
  explicit BigCount(std::uint64_t count = 0);

  BigCount& operator+=(const BigCount& other);
  BigCount& operator*=(const BigCount& other);

  [[nodiscard]] std::string ToDecimal() const;

 private:
  std::vector<std::uint32_t> limbs_;  // Nine decimal digits each, the lowest first; none for zero.
};

}  // namespace tunefleet
