#include "agent/verify/right_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "agent/verify/closeness.h"
#include "agent/verify/failure.h"
#include "agent/verify/poison.h"

namespace tunefleet::agent {
namespace {

// Values that scatter so much more on signed data come from dividing by a sum that cancels.
constexpr double kWideSpread = 16;
constexpr double kWiderSpread = 4;

// An integer may tell on which side of a threshold a sum falls, and some signed sums are too close
// to call: one in this many.
constexpr std::size_t kCloseCallsAmong = 16384;

// A saturated element shows no error. Wider floats are often infinite on purpose, as masks.
constexpr double kMostSaturatedTiny = 0.5;
constexpr double kMostSaturated = 0.99;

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

bool IsConstant(std::span<const std::byte> elements, std::size_t step) {
  return elements.size() <= step ||
         std::memcmp(elements.data(), &elements[step], elements.size() - step) == 0;
}

}  // namespace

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
    // It may be the place of a maximum where all values tie, as negative ones do once rectified.
    if (IsConstant(values_.bytes(), BytesOf(type)) &&
        !IsConstant(data.on_own_data->values_.bytes(), BytesOf(type))) {
      compared_ = false;
    }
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
  std::vector<BlindSpot> spots;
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
      if (!name.empty()) spots.push_back(right.blind_spot_);
      parts_.push_back(std::make_shared<PartOutput>(
          PartOutput{std::move(part), first * step, std::move(right)}));
    } catch (const Failure&) {
      // A part that is NaN throughout has no statistics, so the whole stands in for it.
      RightOutput right(argument, tolerance, source_, values_, unwritten_,
                        {.inputs = data.inputs, .on_own_data = data.on_own_data});
      parts_.push_back(std::make_shared<PartOutput>(PartOutput{argument, 0, std::move(right)}));
    }
  }
  blind_spot_ = CommonBlindSpot(spots);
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
  bool has_numbers = first < count || (count == unwritten_count_ && !on_other_data_);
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
    blind_spot_.why = argument.name + " cannot be compared";
    return;
  }
  if (stats_.lost_in_rounding && !tolerance_.given) {
    blind_spot_.hides_work = true;
    blind_spot_.why = fmt::format("the right {} differs from {} by no more than the rounding of {}",
                                  argument.name, *stats_.lost_in_rounding, NameOf(argument.type));
  }
  const bool is_tiny = IsTinyFloat(argument.type);
  if (stats_.saturated_share > (is_tiny ? kMostSaturatedTiny : kMostSaturated)) {
    blind_spot_.hides_work = true;
    blind_spot_.why = fmt::format(
        "{:.0f}% of the right {} is at the end of the range of {}, where no error shows; give "
        "smaller inputs",
        100 * stats_.saturated_share, argument.name, NameOf(argument.type));
  } else if (is_tiny && stats_.typical == 0 && !values_.bytes().empty()) {
    blind_spot_.why = fmt::format("the right {} rounds to 0 throughout in {}; give larger inputs",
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
  blind_spot_.hides_work = blind_spot_.hides_work || changes;
  must_change_ = changes && !tolerance_.given && argument.compare == v1::COMPARE_ELEMENTS;
  blind_spot_.why = fmt::format("{} {}, so a kernel that does next to nothing would pass", source_,
                                changes ? "changes " + argument.name + " by less than is tolerated"
                                        : "leaves " + argument.name + " as it was");
}

}  // namespace tunefleet::agent
