#include "agent/verify/right_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "agent/verify/closeness.h"
#include "agent/verify/failure.h"
#include "agent/verify/poison.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kJudgedBytes = 4096;  // At once, where the quick check has left a doubt.

// Values that scatter so much more on signed data come from dividing by a sum that cancels.
constexpr double kWideSpread = 16;
constexpr double kWiderSpread = 4;

// An integer may tell on which side of a threshold a sum falls, and some signed sums are too close
// to call: one in this many.
constexpr std::size_t kCloseCallsAmong = 16384;

// The defaults for narrow floats have to be wide. But rounding errors scatter: where the worst of
// many is just allowed, their mean is about a quarter of that. More is a fault in all of them.
constexpr double kMostMeanShare = 0.25;
constexpr double kFewestForMean = 64;

// In 8 bits or fewer a step is so wide that another order moves few elements, and as many up as
// down. More than this share one way, and than chance explains, is a fault.
constexpr double kMostBiasedShare = 0.125;
constexpr double kBiasDeviations = 3;
constexpr double kLeastShareOfAStep = 0.125;  // Of an element's allowed difference.

// A saturated element shows no error. Wider floats are often infinite on purpose, as masks.
constexpr double kMostSaturatedTiny = 0.5;
constexpr double kMostSaturated = 0.99;

bool IsPoison(const ResolvedArgument& argument, const std::byte* element, std::byte poison) {
  return *element == poison && TakesPoison(argument) &&
         AllBytesAre({element, BytesOf(argument.type)}, poison);
}

bool HoldsElement(std::span<const std::byte> elements, std::size_t step, std::byte byte) {
  for (std::size_t at = 0; at < elements.size(); at += step) {
    const void* found =
        std::memchr(&elements[at], std::to_integer<int>(byte), elements.size() - at);
    if (found == nullptr) break;
    at = static_cast<std::size_t>(static_cast<const std::byte*>(found) - elements.data()) / step *
         step;
    if (AllBytesAre(elements.subspan(at, step), byte)) return true;
  }
  return false;
}

// NaN is wrong whatever the right value may be.
Failure Disagreement(const std::string& message, ElementType type, const std::byte* got) {
  return WrongResult(
      message, IsNan(LoadComplex(type, got)) ? Failure::Trait::kNone : Failure::Trait::kDisagrees);
}

std::string NumberText(std::complex<double> number) {
  if (IsNan(number)) return "NaN";
  if (number.imag() == 0) return fmt::format("{:.9g}", number.real());
  return fmt::format("({:.9g}, {:.9g})", number.real(), number.imag());
}

}  // namespace

struct RightOutput::PartOutput {
  ResolvedArgument argument;
  std::size_t offset_bytes = 0;
  RightOutput right;
};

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
                         std::string source, Contents values, Contents unwritten,
                         const InputData& data)
    : tolerance_(tolerance),
      bounds_mean_(!tolerance.given &&
                   tolerance.rtol >= DefaultTolerance(ElementType::kFloat16).rtol),
      on_other_data_(data.on_own_data != nullptr),
      source_(std::move(source)),
      values_(std::move(values)),
      unwritten_(std::move(unwritten)) {
  const ElementType type = argument.type;
  if (const auto own = std::ranges::find(data.inputs, argument.name, &Input::name);
      own != data.inputs.end()) {
    before_ = own->contents;
  }
  if (!IsInteger(type))
    stats_ = OutputStats::Of(type, values_.bytes(), unwritten_.bytes(), data.inputs);
  Collect(argument);
  if (on_other_data_ && !IsInteger(type)) AllowForCancellation(argument, data);
  if (on_other_data_ && IsInteger(type) &&
      !std::ranges::all_of(data.inputs, IsInteger, &Input::type)) {
    close_calls_ = argument.count / kCloseCallsAmong;
  }

  // A tolerance of the user's, or that of a narrower type, is not tightened.
  const bool capped = !tolerance.given && tolerance.rtol == DefaultTolerance(type).rtol &&
                      argument.compare == v1::COMPARE_ELEMENTS;
  if (!capped) stats_.input_cap = stats_.mean_cap = bound_.cap;
  bound_ = {.slack = tolerance_.Allowed(0, stats_.typical),
            .rtol = tolerance_.rtol,
            .cap = stats_.Cap(0)};
  if (!tolerance.given && !IsInteger(type)) bound_.slack += UlpOf(type, 0);
  if (values_.bytes().size() == argument.count * BytesOf(type)) Divide(argument, tolerance, data);
  if (parts_.empty()) FindBlindSpot(argument);
}

void RightOutput::Divide(const ResolvedArgument& argument, const Tolerance& tolerance,
                         const InputData& data) {
  const std::size_t step = BytesOf(argument.type);
  std::vector<std::string> spots;
  bool hides_work = false;
  for (const auto& [name, first, count] : data.parts) {
    ResolvedArgument part = argument;
    part.count = count;
    if (!name.empty() || first > 0)
      part.name = name.empty() ? fmt::format("({} + {})", argument.name, first) : name;
    InputData of_part{.inputs = data.inputs, .on_own_data = data.on_own_data};
    if (!before_.bytes().empty()) {
      of_part.inputs.insert(of_part.inputs.begin(),
                            {part.name, part.type, before_.Slice(first * step, count * step)});
    }
    if (on_other_data_ && data.on_own_data->parts_.size() == data.parts.size()) {
      of_part.on_own_data = &data.on_own_data->parts_[parts_.size()]->right;
    }
    try {
      RightOutput right(part, tolerance, source_, values_.Slice(first * step, count * step),
                        unwritten_.Slice(first, count), of_part);
      if (!name.empty()) {
        spots.insert(right.hides_work_ ? spots.begin() : spots.end(), right.blind_spot_);
        hides_work = hides_work || right.hides_work_;
      }
      parts_.push_back(std::make_shared<PartOutput>(
          PartOutput{std::move(part), first * step, std::move(right)}));
    } catch (const Failure&) {
      // A part that is NaN throughout has no statistics, so the whole stands in for it.
      RightOutput right(argument, tolerance, source_, values_, unwritten_,
                        {.inputs = data.inputs, .on_own_data = data.on_own_data});
      parts_.push_back(std::make_shared<PartOutput>(PartOutput{argument, 0, std::move(right)}));
    }
  }
  hides_work_ = hides_work;
  blind_spot_ = hides_work ? spots.front() : CommonBlindSpot(spots);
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

bool RightOutput::Written(std::size_t index) const {
  return unwritten_.bytes().empty() || unwritten_.bytes()[index] == std::byte{0};
}

void RightOutput::Collect(const ResolvedArgument& argument) {
  const ElementType type = argument.type;
  const std::size_t step = BytesOf(type);
  const std::span<const std::byte> values = values_.bytes();
  const std::size_t count = values.size() / step;
  unwritten_count_ =
      unwritten_.bytes().size() - std::ranges::count(unwritten_.bytes(), std::byte{0});
  if (!HasNan(type) && TakesPoison(argument)) {
    for (const std::byte poison : {PoisonFor(type, 0), PoisonFor(type, 1)}) {
      if (HoldsElement(values, step, poison)) poisons_held_.push_back(poison);
    }
    // A float near one poison is within its tolerance of it.
    needs_both_poisons_ = !poisons_held_.empty() || unwritten_count_ > 0 || !IsInteger(type);
  }

  std::size_t first = 0;
  while (first < count && (!Written(first) || IsNan(LoadComplex(type, &values[first * step]))))
    ++first;
  bool has_numbers = first < count || count == unwritten_count_;
  if (argument.compare != v1::COMPARE_ELEMENTS) {
    long double squares = 0;
    for (std::size_t index = 0; index < count; ++index) {
      if (!Written(index)) continue;
      const std::byte* element = &values[index * step];
      if (argument.compare == v1::COMPARE_SORTED) {
        sorted_.insert(sorted_.end(), element, element + step);
        continue;
      }
      sum_.Add(type, element);
      const double magnitude = Magnitude(LoadComplex(type, element));
      if (std::isfinite(magnitude)) squares += static_cast<long double>(magnitude) * magnitude;
    }
    SortElements(type, sorted_);
    norm_ = static_cast<double>(std::sqrt(squares));
    has_numbers = has_numbers && !IsNan(std::complex<double>(sum_.value));
  }
  if (has_numbers) return;
  compared_ = false;
  if (on_other_data_) return;
  throw WrongResult(fmt::format(
      "{}{} is NaN throughout in {}, so nothing can be verified against it",
      argument.compare == v1::COMPARE_SUM ? "the sum of " : "", argument.name, source_));
}

// Signed terms cancel, and a sum's error then follows their size rather than its own.
void RightOutput::AllowForCancellation(const ResolvedArgument& argument, const InputData& data) {
  const RightOutput& own = *data.on_own_data;
  double terms = 1;
  for (const Input& input : data.inputs) {
    const std::size_t count = input.contents.bytes().size() / BytesOf(input.type);
    terms = std::max(terms, static_cast<double>(count));
  }
  // Where there are few elements, all may be small by chance.
  stats_.typical = std::max(stats_.typical, own.stats_.typical / std::sqrt(terms));
  norm_ = std::max(norm_, Magnitude(std::complex<double>(own.sum_.value)) / std::sqrt(terms));
  // Floats of 8 bits or fewer are added up in 16 or more. Their rtol is for the one rounding at the
  // end, which follows an element's own size.
  const bool is_rounded_once =
      IsTinyFloat(argument.type) && !tolerance_.given && argument.compare != v1::COMPARE_SUM;
  tolerance_.rms_tol = 2 * std::max(tolerance_.rms_tol, is_rounded_once ? 0 : tolerance_.rtol);
  if (stats_.spread > std::max(kWideSpread, kWiderSpread * own.stats_.spread)) compared_ = false;
  // Sorting gives no place to leave out.
  if (argument.compare == v1::COMPARE_SORTED && !AllFinite(argument.type, sorted_))
    compared_ = false;
}

void RightOutput::FindBlindSpot(const ResolvedArgument& argument) {
  if (!compared_) {
    blind_spot_ = argument.name + " cannot be compared";
    return;
  }
  if (stats_.lost_in_rounding && !tolerance_.given) {
    hides_work_ = true;
    blind_spot_ = fmt::format("the right {} differs from {} by no more than the rounding of {}",
                              argument.name, *stats_.lost_in_rounding, NameOf(argument.type));
  }
  const bool is_tiny = IsTinyFloat(argument.type);
  if (stats_.saturated_share > (is_tiny ? kMostSaturatedTiny : kMostSaturated)) {
    hides_work_ = true;
    blind_spot_ = fmt::format(
        "{:.0f}% of the right {} is at the end of the range of {}, where no error shows; give "
        "smaller inputs",
        100 * stats_.saturated_share, argument.name, NameOf(argument.type));
  } else if (is_tiny && stats_.typical == 0 && !values_.bytes().empty()) {
    blind_spot_ = fmt::format("the right {} rounds to 0 throughout in {}; give larger inputs",
                              argument.name, NameOf(argument.type));
  }
  if (before_.bytes().empty()) return;
  try {
    Overwritten overwritten;
    Check(argument, ChunkedData::Of(before_), 0, overwritten);
  } catch (const Failure&) {
    return;
  }
  const std::size_t common = std::min(before_.bytes().size(), values_.bytes().size());
  const bool changes = std::memcmp(before_.bytes().data(), values_.bytes().data(), common) != 0;
  hides_work_ = hides_work_ || changes;
  must_change_ = changes && !tolerance_.given && argument.compare == v1::COMPARE_ELEMENTS;
  blind_spot_ = fmt::format("{} {}, so a kernel that does next to nothing would pass", source_,
                            changes ? "changes " + argument.name + " by less than is tolerated"
                                    : "leaves " + argument.name + " as it was");
}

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

}  // namespace tunefleet::agent
