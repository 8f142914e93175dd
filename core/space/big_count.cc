#include "core/space/big_count.h"

#include <fmt/core.h>

#include <cstddef>
#include <utility>

namespace tunefleet {
namespace {

constexpr std::uint64_t kLimbBase = 1'000'000'000;

void AddToLimbs(std::vector<std::uint32_t>& limbs, std::size_t position, std::uint64_t amount) {
  for (; amount != 0; ++position) {
    if (position >= limbs.size()) limbs.resize(position + 1);
    amount += limbs[position];
    limbs[position] = static_cast<std::uint32_t>(amount % kLimbBase);
    amount /= kLimbBase;
  }
}

}  // namespace

BigCount::BigCount(std::uint64_t count) { AddToLimbs(limbs_, 0, count); }

BigCount& BigCount::operator+=(const BigCount& other) {
  for (std::size_t i = other.limbs_.size(); i-- > 0;) AddToLimbs(limbs_, i, other.limbs_[i]);
  return *this;
}

BigCount& BigCount::operator*=(const BigCount& other) {
  std::vector<std::uint32_t> product;
  for (std::size_t i = 0; i < limbs_.size(); ++i) {
    for (std::size_t j = 0; j < other.limbs_.size(); ++j) {
      AddToLimbs(product, i + j, std::uint64_t{limbs_[i]} * other.limbs_[j]);
    }
  }
  limbs_ = std::move(product);
  return *this;
}

std::string BigCount::ToDecimal() const {
  if (limbs_.empty()) return "0";
  std::string text = std::to_string(limbs_.back());
  for (std::size_t i = limbs_.size() - 1; i-- > 0;) text += fmt::format("{:09}", limbs_[i]);
  return text;
}

}  // namespace tunefleet
