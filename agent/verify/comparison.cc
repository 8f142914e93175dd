// RightOutput's comparison, element by element.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "agent/verify/closeness.h"
#include "agent/verify/poison.h"
#include "agent/verify/right_output.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kJudgedBytes = 4096;  // At once, where the quick check has left a doubt.

// The defaults for narrow floats have to be wide. But rounding errors scatter: where the worst of
// many is just allowed, their mean is about a quarter of that. More is a fault in all of them.
constexpr double kMostMeanShare = 0.25;
constexpr double kFewestForMean = 64;

// In 8 bits or fewer a step is so wide that another order moves few elements, and as many up as
// down. More than this share one way, and than chance explains, is a fault.
constexpr double kMostBiasedShare = 0.125;
constexpr double kBiasDeviations = 3;
constexpr double kLeastShareOfAStep = 0.125;  // Of an element's allowed difference.

}  // namespace

void RightOutput::Check(const ResolvedArgument& argument, const ChunkedData& got,
                        std::uint64_t check, Overwritten& overwritten) const {
  if (!parts_.empty()) return CheckParts(got, check, overwritten);
  if (!compared_) return;
  const std::byte poison = PoisonFor(argument.type, check);
  if (argument.compare == v1::COMPARE_SUM) {
    CheckSum(argument, got, poison);
  } else if (argument.compare == v1::COMPARE_SORTED) {
    CheckSorted(argument, got, poison);
  } else {
    CheckSizes(argument, got, poison);
    CheckElements(argument, got, poison, overwritten);
    if (must_change_) CheckChanged(argument, got);
  }
}

void RightOutput::CheckParts(const ChunkedData& got, std::uint64_t check,
                             Overwritten& overwritten) const {
  for (const auto& part : parts_) {
    const std::size_t start = part->offset_bytes;
    const std::size_t size = part->right.values_.bytes().size();
    const auto read = [&](std::size_t offset, std::span<std::byte> into) {
      got.read(start + offset, into);
    };
    part->right.Check(part->argument,
                      {size, read, got.view.empty() ? got.view : got.view.subspan(start, size)},
                      check, overwritten);
  }
}

void RightOutput::CheckChanged(const ResolvedArgument& argument, const ChunkedData& got) const {
  bool same = got.size == before_.bytes().size();
  got.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    same = same && std::memcmp(chunk.data(), &before_.bytes()[offset], chunk.size()) == 0;
  });
  if (!same) return;
  throw WrongResult(fmt::format("{} is left as it was, but {} changes it", argument.name, source_),
                    Failure::Trait::kDisagrees);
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
  if (got.size < right_size || IsInteger(argument.type) || on_other_data_) return;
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

QuickVerdict RightOutput::QuickCheckAll(ElementType type, const ChunkedData& got,
                                        const Bound& bound) const {
  if (const auto in_place = got.quick_check ? got.quick_check(values_, bound) : std::nullopt)
    return *in_place;
  QuickVerdict all;
  got.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    all += QuickCheck(type, chunk, &values_.bytes()[offset], bound);
  });
  return all;
}

void RightOutput::CheckElements(const ResolvedArgument& argument, const ChunkedData& got,
                                std::byte poison, Overwritten& overwritten) const {
  const ElementType type = argument.type;
  const std::size_t step = BytesOf(type);
  ChunkedData common = got;
  common.size = std::min(got.size, values_.bytes().size());

  Bound bound;
  QuickVerdict verdict;
  const auto quick_check = [&] {
    bound = bound_;
    verdict = QuickCheckAll(type, common, bound);
    if (verdict.clear || stats_.rounded_count == 0) return;
    const double mean_share = verdict.shares / stats_.rounded_count / (IsComplex(type) ? 2 : 1);
    bound.cap = stats_.Cap(mean_share * bound.Tolerated(stats_.typical));
    if (bound.cap > bound_.cap) verdict = QuickCheckAll(type, common, bound);
  };
  quick_check();
  // What a device holds may have been damaged, so only the host can call an output wrong.
  if (!verdict.clear && std::exchange(common.quick_check, nullptr)) quick_check();

  // Unwritten integers were recorded with one poison, and this run may have had the other. With a
  // tolerance, an integer near the poison passes the quick check.
  const bool verdict_tells = HasNan(type) || unwritten_count_ == 0;
  const std::uint64_t overwritten_before = overwritten.count;
  std::size_t close_calls = close_calls_;
  if (!verdict.clear || !verdict_tells) {
    common.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
      for (std::size_t at = 0; at < chunk.size(); at += kJudgedBytes) {
        const auto block = chunk.subspan(at, std::min(kJudgedBytes, chunk.size() - at));
        const std::size_t first = (offset + at) / step;
        const std::size_t count = block.size() / step;
        if ((verdict_tells ||
             AllBytesAre(unwritten_.bytes().subspan(first, count), std::byte{0})) &&
            QuickCheck(type, block, &values_.bytes()[offset + at], bound).clear) {
          continue;
        }
        for (std::size_t i = 0; i < count; ++i) {
          const std::byte* const element = &block[i * step];
          if (close_calls > 0 && !IsPoison(argument, element, poison) &&
              !Agrees(type, element, &values_.bytes()[(first + i) * step], bound)) {
            --close_calls;
          } else {
            CheckElement(argument, first + i, element, poison, bound, overwritten);
          }
        }
      }
    });
  }
  if (overwritten.count != overwritten_before) return;
  CheckMeanError(argument, verdict.shares);
  CheckBias(argument, common, verdict.shares);
}

void RightOutput::CheckElement(const ResolvedArgument& argument, std::size_t index,
                               const std::byte* got, std::byte poison, const Bound& bound,
                               Overwritten& overwritten) const {
  const ElementType type = argument.type;
  const std::size_t step = BytesOf(type);
  const std::byte* right = &values_.bytes()[index * step];
  const bool untouched = IsPoison(argument, got, poison);
  const bool right_is_nan = IsNan(LoadComplex(type, right));
  if (Written(index)) {
    if (on_other_data_ && !std::isfinite(Magnitude(LoadComplex(type, right)))) return;
    if (Agrees(type, got, right, bound) && !(untouched && right_is_nan)) return;
    if (untouched) {
      throw WrongResult(fmt::format("{}[{}] was never written; {} has {}", argument.name, index,
                                    source_, ElementText(type, right)));
    }
  } else if (untouched) {
    return;
  }

  const bool left_alone = (index + 1) * step <= before_.bytes().size() &&
                          std::memcmp(right, &before_.bytes()[index * step], step) == 0;
  const bool has_no_value = !Written(index) || left_alone || right_is_nan;
  const bool counts = has_no_value && !IsNan(LoadComplex(type, got));
  if (counts && overwritten.count++ > 0) return;
  const std::string place = fmt::format("{}[{}]", argument.name, index);
  std::string message = Difference(type, place, got, right, bound);
  if (!Written(index)) {
    message = fmt::format(
        "{} is {}, but {} leaves it unwritten; if {} is no result, give it access: "
        "scratch or compare: none",
        place, ElementText(type, got), source_, argument.name);
  }
  if (!counts) throw Disagreement(message, type, got);
  overwritten.message = message;
}

void RightOutput::CheckMeanError(const ResolvedArgument& argument, double shares) const {
  if (!bounds_mean_ || stats_.rounded_count < kFewestForMean) return;
  const double mean = shares / stats_.rounded_count;
  if (mean <= kMostMeanShare) return;
  throw WrongResult(fmt::format("{} differs from {} throughout: on average by {:.0f}% of an "
                                "element's allowed difference, where rounding explains {:.0f}%; an "
                                "rtol or atol of your own lifts this limit",
                                argument.name, source_, 100 * mean, 100 * kMostMeanShare),
                    Failure::Trait::kDisagrees);
}

void RightOutput::CheckBias(const ResolvedArgument& argument, const ChunkedData& got,
                            double shares) const {
  if (!bounds_mean_ || !IsTinyFloat(argument.type) ||
      shares <= kLeastShareOfAStep * kMostBiasedShare * stats_.rounded_count) {
    return;
  }
  std::array<double, 256> numbers{};
  for (std::size_t bits = 0; bits < numbers.size(); ++bits) {
    const auto element = static_cast<std::byte>(bits);
    numbers[bits] = LoadFloat(argument.type, &element);
  }
  const double noise = tolerance_.Allowed(0, stats_.typical);
  double counted = 0;
  double moved = 0;
  double upwards = 0;  // Less those that moved the other way, as is the next.
  double outwards = 0;
  got.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t at = 0; at < chunk.size(); ++at) {
      const double ours = numbers[std::to_integer<std::size_t>(chunk[at])];
      const double right = numbers[std::to_integer<std::size_t>(values_.bytes()[offset + at])];
      if (!Written(offset + at) || !std::isfinite(ours - right)) continue;
      const bool has_moved = std::abs(ours - right) > noise;
      if (has_moved || right != 0) ++counted;
      if (!has_moved) continue;
      ++moved;
      upwards += ours > right ? 1 : -1;
      outwards += std::abs(ours) > std::abs(right) ? 1 : -1;
    }
  });
  const double bias = std::max(std::abs(upwards), std::abs(outwards));
  if (bias <= std::max(kMostBiasedShare * counted, kBiasDeviations * std::sqrt(moved))) return;
  throw WrongResult(fmt::format("{} differs from {} throughout: {:.0f}% of its elements are off in "
                                "the same direction, which rounding does not explain; an rtol or "
                                "atol of your own lifts this limit",
                                argument.name, source_, 100 * bias / counted),
                    Failure::Trait::kDisagrees);
}

bool RightOutput::Agrees(ElementType type, const std::byte* got, const std::byte* right,
                         const Bound& bound) const {
  if (IsInteger(type)) {
    return IntegersWithin(static_cast<std::uint64_t>(LoadInteger(type, got)),
                          static_cast<std::uint64_t>(LoadInteger(type, right)),
                          IsSignedInteger(type), tolerance_);
  }
  const std::complex<double> number = LoadComplex(type, right);
  return Within(LoadComplex(type, got), number, bound.Allowed(type, Magnitude(number)));
}

std::string RightOutput::Difference(ElementType type, const std::string& place,
                                    const std::byte* got, const std::byte* right,
                                    const Bound& bound) const {
  std::string message = fmt::format("{} is {}, but {} has {}", place, ElementText(type, got),
                                    source_, ElementText(type, right));
  const double magnitude = Magnitude(LoadComplex(type, right));
  if (!IsInteger(type) && std::isfinite(magnitude) && !IsNan(LoadComplex(type, got))) {
    message += fmt::format(" (allowed difference {:.3g})", bound.Allowed(type, magnitude));
  }
  if (IsInteger(type) && type != ElementType::kBool &&
      std::abs(LoadFloat(type, got) - LoadFloat(type, right)) == 1) {
    message += "; if rounding explains that, give it atol: 1";
  }
  return message;
}

// NaN is wrong whatever the right value may be.
Failure RightOutput::Disagreement(const std::string& message, ElementType type,
                                  const std::byte* got) {
  return WrongResult(
      message, IsNan(LoadComplex(type, got)) ? Failure::Trait::kNone : Failure::Trait::kDisagrees);
}

}  // namespace tunefleet::agent
