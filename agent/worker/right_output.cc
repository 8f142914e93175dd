#include "agent/worker/right_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "agent/worker/closeness.h"
#include "agent/worker/failure.h"
#include "agent/worker/poison.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMagnitudeSamples = 4096;

// The defaults for 16-bit floats have to be wide. But rounding errors scatter: where the worst of
// many is just allowed, their mean is about a quarter of that. More is a fault in all of them.
constexpr double kMostMeanShare = 0.25;
constexpr std::size_t kFewestForMean = 64;

bool IsPoison(const ResolvedArgument& argument, const std::byte* element, std::byte poison) {
  return *element == poison && TakesPoison(argument) &&
         AllBytesAre({element, BytesOf(argument.type)}, poison);
}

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

RightOutput::RightOutput(const ResolvedArgument& argument, const Tolerance& tolerance,
                         std::string source, Contents values, Contents unwritten)
    : tolerance_(tolerance),
      bounds_mean_(IsDefaultFor(ElementType::kFloat16, tolerance) ||
                   IsDefaultFor(ElementType::kBfloat16, tolerance)),
      source_(std::move(source)),
      values_(std::move(values)),
      unwritten_(std::move(unwritten)) {
  Survey(argument);
  if (argument.compare == v1::COMPARE_SORTED) SortElements(argument.type, sorted_);
  needs_both_poisons_ = IsInteger(argument.type) && TakesPoison(argument) &&
                        (!poisons_held_.empty() || !unwritten_.bytes().empty());
}

bool RightOutput::Written(std::size_t index) const {
  return unwritten_.bytes().empty() || unwritten_.bytes()[index] == std::byte{0};
}

void RightOutput::Survey(const ResolvedArgument& argument) {
  const ElementType type = argument.type;
  const std::size_t step = BytesOf(type);
  const std::size_t count = values_.bytes().size() / step;
  const std::size_t stride = count / kMagnitudeSamples | 1;
  std::vector<double> magnitudes;
  long double squares = 0;
  std::size_t finite = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (!Written(index)) {
      ++unwritten_count_;
      continue;
    }
    const std::byte* element = &values_.bytes()[index * step];
    if (argument.compare == v1::COMPARE_SUM) sum_.Add(type, element);
    if (argument.compare == v1::COMPARE_SORTED)
      sorted_.insert(sorted_.end(), element, element + step);
    if (IsInteger(type)) {
      if ((*element == PoisonFor(type, 0) || *element == PoisonFor(type, 1)) &&
          IsPoison(argument, element, *element) &&
          std::ranges::count(poisons_held_, *element) == 0) {
        poisons_held_.push_back(*element);
      }
      continue;
    }
    const std::complex<double> number = LoadComplex(type, element);
    if (IsNan(number)) {
      throw WrongResult(fmt::format("{}[{}] is NaN in {}, so nothing can be verified against it",
                                    argument.name, index, source_));
    }
    const double magnitude = Magnitude(number);
    if (std::isinf(magnitude)) continue;
    squares += static_cast<long double>(magnitude) * magnitude;
    if (magnitude > 0 && finite % stride == 0) magnitudes.push_back(magnitude);
    if (magnitude > 0) ++nonzero_count_;
    ++finite;
  }
  norm_ = static_cast<double>(std::sqrt(squares));
  if (magnitudes.empty()) return;
  // A few huge values, such as FLT_MAX for "no path", must not excuse errors in all the others.
  std::ranges::sort(magnitudes);
  magnitude_ = std::min(norm_ / std::sqrt(static_cast<double>(finite)),
                        10 * magnitudes[(magnitudes.size() - 1) / 2]);
}

void RightOutput::Check(const ResolvedArgument& argument, const ChunkedData& got,
                        std::uint64_t check, Overwritten& overwritten) const {
  const std::byte poison = PoisonFor(argument.type, check);
  if (argument.compare == v1::COMPARE_SUM) {
    CheckSum(argument, got, poison);
  } else if (argument.compare == v1::COMPARE_SORTED) {
    CheckSorted(argument, got, poison);
  } else {
    CheckSizes(argument, got, poison);
    CheckElements(argument, got, poison, overwritten);
  }
}

void RightOutput::CheckSizes(const ResolvedArgument& argument, const ChunkedData& got,
                             std::byte poison) const {
  const std::size_t step = BytesOf(argument.type);
  const std::size_t right_size = values_.bytes().size();
  if (got.size == right_size) return;
  const std::size_t common = std::min(got.size, right_size) / step;
  std::size_t first = 0;
  while (first < common && !Written(first)) ++first;
  if (first == common) {
    throw WrongResult(fmt::format("{} has {} elements and {} has {}, so none can be compared; if "
                                  "it is no result, give it access: scratch or compare: none",
                                  argument.name, got.size / step, source_, right_size / step),
                      got.size == 0 ? Failure::Trait::kNone : Failure::Trait::kDisagrees);
  }
  if (got.size < right_size || IsInteger(argument.type)) return;
  const ChunkedData beyond{
      got.size - right_size,
      [&](std::size_t offset, std::span<std::byte> into) { got.read(right_size + offset, into); }};
  beyond.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      if (IsNan(LoadComplex(argument.type, &chunk[at])) &&
          !IsPoison(argument, &chunk[at], poison)) {
        throw WrongResult(
            fmt::format("{}[{}] is NaN", argument.name, (right_size + offset + at) / step));
      }
    }
  });
}

void RightOutput::CheckElements(const ResolvedArgument& argument, const ChunkedData& got,
                                std::byte poison, Overwritten& overwritten) const {
  constexpr std::size_t kBlockBytes = 4096;
  const std::span<const std::byte> right = values_.bytes();
  const std::size_t step = BytesOf(argument.type);
  // Unwritten integers were recorded with one poison, and this run may have had the other.
  const bool bytes_tell = unwritten_.bytes().empty() || !IsInteger(argument.type);
  const auto plainly_within = [&](std::span<const std::byte> block, const std::byte* theirs) {
    if (bounds_mean_) return false;
    const double slack = tolerance_.Allowed(0, magnitude_);
    if (argument.type == ElementType::kFloat32) {
      return FloatsWithin<float>(block, theirs, slack, tolerance_.rtol);
    }
    return argument.type == ElementType::kFloat64 &&
           FloatsWithin<double>(block, theirs, slack, tolerance_.rtol);
  };
  const ChunkedData common{std::min(got.size, right.size()), got.read, got.view};
  double shares = 0;
  common.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t block = 0; block < chunk.size(); block += kBlockBytes) {
      const std::size_t size = std::min(kBlockBytes, chunk.size() - block);
      if (bytes_tell && std::memcmp(&chunk[block], &right[offset + block], size) == 0) continue;
      if (plainly_within(chunk.subspan(block, size), &right[offset + block])) continue;
      for (std::size_t at = block; at < block + size; at += step) {
        shares += CheckElement(argument, (offset + at) / step, &chunk[at], poison, overwritten);
      }
    }
  });
  CheckMeanError(argument, shares, common.size / step);
}

double RightOutput::CheckElement(const ResolvedArgument& argument, std::size_t index,
                                 const std::byte* got, std::byte poison,
                                 Overwritten& overwritten) const {
  if (!Written(index)) {
    if (IsPoison(argument, got, poison)) return 0;
    const auto message = [&] {
      return fmt::format(
          "{0}[{1}] is {2}, but {3} leaves it unwritten; if {0} is no result, give it access: "
          "scratch or compare: none",
          argument.name, index, ElementText(argument.type, got), source_);
    };
    if (IsNan(LoadComplex(argument.type, got))) throw WrongResult(message());
    if (overwritten.count++ == 0) overwritten.message = message();
    return 0;
  }
  const std::byte* right = &values_.bytes()[index * BytesOf(argument.type)];
  if (Agrees(argument, got, right)) return ErrorShare(argument.type, got, right);
  if (IsPoison(argument, got, poison)) {
    throw WrongResult(fmt::format("{}[{}] was never written; {} has {}", argument.name, index,
                                  source_, ElementText(argument.type, right)));
  }
  Disagree(argument, fmt::format("{}[{}]", argument.name, index), got, right);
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
      if (Agrees(argument, ours.data(), theirs.data())) return;
    }
  } else {
    const std::complex<double> right(sum_.value);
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
  double shares = 0;
  for (std::size_t at = 0; at < sorted.size(); at += step) {
    if (!Agrees(argument, &sorted[at], &right[at])) {
      Disagree(argument, fmt::format("once sorted, {}[{}]", argument.name, at / step), &sorted[at],
               &right[at]);
    }
    shares += ErrorShare(argument.type, &sorted[at], &right[at]);
  }
  CheckMeanError(argument, shares, sorted.size() / step);
}

double RightOutput::ErrorShare(ElementType type, const std::byte* got,
                               const std::byte* right) const {
  if (!bounds_mean_) return 0;
  const std::complex<double> number = LoadComplex(type, right);
  const double magnitude = Magnitude(number);
  if (magnitude == 0 || std::isinf(magnitude)) return 0;
  return Magnitude(LoadComplex(type, got) - number) / tolerance_.Allowed(magnitude, magnitude_);
}

void RightOutput::CheckMeanError(const ResolvedArgument& argument, double shares,
                                 std::size_t count) const {
  count = std::min(count, nonzero_count_);
  if (count < kFewestForMean) return;
  const double mean = shares / static_cast<double>(count);
  if (mean <= kMostMeanShare) return;
  throw WrongResult(fmt::format("{} differs from {} throughout: on average by {:.0f}% of an "
                                "element's allowed difference, where rounding explains {:.0f}%; an "
                                "rtol or atol of your own lifts this limit",
                                argument.name, source_, 100 * mean, 100 * kMostMeanShare),
                    Failure::Trait::kDisagrees);
}

bool RightOutput::Agrees(const ResolvedArgument& argument, const std::byte* got,
                         const std::byte* right) const {
  if (IsInteger(argument.type)) {
    return IntegersWithin(static_cast<std::uint64_t>(LoadInteger(argument.type, got)),
                          static_cast<std::uint64_t>(LoadInteger(argument.type, right)),
                          IsSignedInteger(argument.type), tolerance_);
  }
  const std::complex<double> number = LoadComplex(argument.type, right);
  return Within(LoadComplex(argument.type, got), number,
                tolerance_.Allowed(Magnitude(number), magnitude_));
}

void RightOutput::Disagree(const ResolvedArgument& argument, const std::string& place,
                           const std::byte* got, const std::byte* right) const {
  std::string message =
      fmt::format("{} is {}, but {} has {}", place, ElementText(argument.type, got), source_,
                  ElementText(argument.type, right));
  // NaN is wrong whatever the right value may be.
  if (IsNan(LoadComplex(argument.type, got))) throw WrongResult(message);
  const double magnitude = Magnitude(LoadComplex(argument.type, right));
  if (!IsInteger(argument.type) && std::isfinite(magnitude)) {
    message +=
        fmt::format(" (allowed difference {:.3g})", tolerance_.Allowed(magnitude, magnitude_));
  }
  throw WrongResult(message, Failure::Trait::kDisagrees);
}

}  // namespace tunefleet::agent
