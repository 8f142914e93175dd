// RightOutput's comparisons in which the elements' order does not matter.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/verify/closeness.h"
#include "agent/verify/poison.h"
#include "agent/verify/right_output.h"

namespace tunefleet::agent {
namespace {

std::string NumberText(std::complex<double> number) {
  if (IsNan(number)) return "NaN";
  if (number.imag() == 0) return fmt::format("{:.9g}", number.real());
  return fmt::format("({:.9g}, {:.9g})", number.real(), number.imag());
}

}  // namespace

bool RightOutput::Sum::MayHaveWrapped(ElementType type) const {
  constexpr std::uint64_t kMany = 16;
  return type != ElementType::kBool && (count < kMany || largest >> (8 * BytesOf(type) - 3) != 0);
}

void RightOutput::Sum::Add(ElementType type, const std::byte* element) {
  ++count;
  if (IsInteger(type)) {
    const std::int64_t number = LoadInteger(type, element);
    bits += static_cast<std::uint64_t>(number);
    largest = std::max(largest, static_cast<std::uint64_t>(number < 0 ? ~number : number));
  } else {
    value += LoadComplex(type, element);
  }
}

template <typename Visit>
void RightOutput::ForEachWritten(const ResolvedArgument& argument, const ChunkedData& got,
                                 std::byte poison, Visit visit) const {
  const std::size_t step = BytesOf(argument.type);
  const bool may_be_value = std::ranges::count(poisons_held_, poison) > 0;
  got.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      if (!IsPoison(argument, &chunk[at], poison)) {
        visit(&chunk[at]);
      } else if (unwritten_.bytes().empty()) {
        // An integer stands or falls with the comparison, where it may be a partial sum.
        if (!may_be_value && !(IsInteger(argument.type) && argument.compare == v1::COMPARE_SUM)) {
          throw WrongResult(
              fmt::format("{}[{}] was never written", argument.name, (offset + at) / step));
        }
        visit(&chunk[at]);
      }
    }
  });
}

void RightOutput::CheckSum(const ResolvedArgument& argument, const ChunkedData& got,
                           std::byte poison) const {
  Sum sum;
  ForEachWritten(argument, got, poison,
                 [&](const std::byte* element) { sum.Add(argument.type, element); });
  if (sum.count == 0 && got.size > 0) throw WrongResult(argument.name + " was never written");

  std::string got_text = std::to_string(static_cast<std::int64_t>(sum.bits));
  std::string right_text = std::to_string(static_cast<std::int64_t>(sum_.bits));
  if (IsInteger(argument.type)) {
    if (IntegersWithin(sum.bits, sum_.bits, /*is_signed=*/true, tolerance_)) return;
    if (sum.MayHaveWrapped(argument.type) || sum_.MayHaveWrapped(argument.type)) {
      std::array<std::byte, sizeof sum.bits> ours{};
      std::array<std::byte, sizeof sum.bits> theirs{};
      StoreInteger(argument.type, static_cast<std::int64_t>(sum.bits), ours.data());
      StoreInteger(argument.type, static_cast<std::int64_t>(sum_.bits), theirs.data());
      if (Agrees(argument.type, ours.data(), theirs.data(), bound_)) return;
    }
  } else {
    const std::complex<double> right(sum_.value);
    if (on_other_data_ && !std::isfinite(Magnitude(right))) return;
    const double allowed = tolerance_.Allowed(Magnitude(right), norm_);
    if (Within(std::complex<double>(sum.value), right, allowed)) return;
    got_text = NumberText(std::complex<double>(sum.value));
    right_text = fmt::format("{} (allowed difference {:.3g})", NumberText(right), allowed);
  }
  throw WrongResult(fmt::format("the sum of {} is {}, but {} has {}", argument.name, got_text,
                                source_, right_text),
                    Failure::Trait::kDisagrees);
}

void RightOutput::CheckSorted(const ResolvedArgument& argument, const ChunkedData& got,
                              std::byte poison) const {
  const std::size_t step = BytesOf(argument.type);
  std::vector<std::byte> sorted;
  sorted.reserve(got.size);
  ForEachWritten(argument, got, poison, [&](const std::byte* element) {
    sorted.insert(sorted.end(), element, element + step);
  });
  // Beside unwritten elements, right values that equal the poison cannot be counted in this run.
  std::vector<std::byte> right;
  right.reserve(sorted_.size());
  for (std::size_t at = 0; at < sorted_.size(); at += step) {
    if (!unwritten_.bytes().empty() && IsPoison(argument, &sorted_[at], poison)) continue;
    right.insert(right.end(), &sorted_[at], &sorted_[at] + step);
  }
  if (sorted.size() != right.size()) {
    throw WrongResult(
        fmt::format("{} elements of {} were written, but {} has {}", sorted.size() / step,
                    argument.name, source_, right.size() / step),
        Failure::Trait::kDisagrees);
  }
  SortElements(argument.type, sorted);
  const QuickVerdict verdict = QuickCheck(argument.type, sorted, right.data(), bound_);
  for (std::size_t at = 0; !verdict.clear && at < sorted.size(); at += step) {
    if (Agrees(argument.type, &sorted[at], &right[at], bound_)) continue;
    const std::string place = fmt::format("once sorted, {}[{}]", argument.name, at / step);
    throw Disagreement(Difference(argument.type, place, &sorted[at], &right[at], bound_),
                       argument.type, &sorted[at]);
  }
  CheckMeanError(argument, verdict.shares);
}

}  // namespace tunefleet::agent
