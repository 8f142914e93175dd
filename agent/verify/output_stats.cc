#include "agent/verify/output_stats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <map>
#include <string_view>

#include "agent/verify/closeness.h"
#include "agent/verify/elements.h"
#include "agent/verify/quick_check.h"
#include "core/base/random.h"

namespace tunefleet::agent {
namespace {

using Number = std::complex<double>;

constexpr std::size_t kSampled = 4096;
constexpr std::size_t kSkippedAtOnce = 64;

constexpr std::size_t kMaskShare = 8;  // A value is a mask if more than one element in 8 has it.
constexpr double kHugeFactor = 10;     // Beyond the median.
constexpr double kSignalShare = 0.1;   // Of the smallest signal, an element may be off.

// In 32 bits or more the share is smaller, as long as that leaves this many last places: one term
// of a long sum, or a weight's decay, is far less than a tenth of the signal.
constexpr double kFineSignalShare = 0.01;
constexpr double kFineUlps = 64;

// In 16 bits, the most that rounding explains in values that hardly differ.
constexpr double kShortSumUlps = 12;

constexpr double kDriftingSum = 0.125;  // Its number of terms, times epsilon.
constexpr std::size_t kFewestForAMean = 16;
constexpr std::size_t kFewestForAShare = 64;

// In 32 bits or more, a lazy output this many last places from the right one equals it by nature,
// as after a transform and its inverse. In 16 bits a whole update may be smaller.
constexpr double kEqualUlps = 8;

// The worst of very many rounding errors is this many times their mean.
constexpr double kWorstOverMean = 8;

double Rms(const std::vector<double>& magnitudes) {
  long double squares = 0;
  for (const double magnitude : magnitudes)
    squares += static_cast<long double>(magnitude) * magnitude;
  return magnitudes.empty() ? 0 : static_cast<double>(std::sqrt(squares / magnitudes.size()));
}

// What a GPU's conversion makes of a number that is too large.
double SaturationOf(ElementType type) {
  if (type == ElementType::kFloat4E2M1) return 6;
  if (type == ElementType::kFloat8E4M3) return 448;
  return type == ElementType::kFloat8E5M2 ? 57344 : HUGE_VAL;
}

// Of a lazy output, on some elements.
struct Signal {
  double difference = 0;  // The RMS of its difference from the right values,
  double size = 0;        // and of those values.
};

class OutputSampler {
 public:
  OutputSampler(ElementType type, std::span<const std::byte> values,
                std::span<const std::byte> unwritten)
      : type_(type),
        step_(BytesOf(type)),
        count_(values.size() / step_),
        values_(values),
        unwritten_(unwritten) {}

  OutputStats Run(const std::vector<Input>& inputs) {
    std::vector<std::size_t> anywhere =
        Pick([](std::size_t) { return true; }, [](std::size_t, std::size_t) { return false; });
    FindMasks(anywhere);
    FindSaturated(anywhere);
    const std::vector<std::size_t> real = Pick(
        [&](std::size_t index) { return IsReal(index); },
        [&](std::size_t first, std::size_t count) {
          return !IsReal(first) && std::memcmp(At(first), At(first + 1), (count - 1) * step_) == 0;
        });
    FindSizes(anywhere, real);
    double longest_input = 1;
    for (const Input& input : inputs) {
      const std::size_t count = input.contents.bytes().size() / BytesOf(input.type);
      longest_input = std::max(longest_input, static_cast<double>(count));
      if (count == count_) CompareWithInput(input, real);
    }
    // Long sums that are rounded to 16 bits take few values, which then look like masks.
    std::erase_if(anywhere, [&](std::size_t index) { return !IsFinite(index); });
    CompareWithMean(real.size() >= kFewestForAMean ? real : anywhere, longest_input);
    return stats_;
  }

 private:
  [[nodiscard]] const std::byte* At(std::size_t index) const {
    return values_.data() + index * step_;
  }
  [[nodiscard]] Number ValueAt(std::size_t index) const { return LoadComplex(type_, At(index)); }
  [[nodiscard]] std::string_view BitsOf(std::size_t index) const {
    return {reinterpret_cast<const char*>(At(index)), step_};
  }
  [[nodiscard]] bool IsShort() const { return step_ <= 2; }

  [[nodiscard]] bool IsWritten(std::size_t index) const {
    return unwritten_.empty() || unwritten_[index] == std::byte{0};
  }
  [[nodiscard]] bool IsFinite(std::size_t index) const {
    return IsWritten(index) && std::isfinite(Magnitude(ValueAt(index)));
  }
  [[nodiscard]] bool IsReal(std::size_t index) const {
    return !masks_.contains(BitsOf(index)) && IsFinite(index);
  }

  // From each of kSampled stretches, the first `wanted` element from a random place on, so that
  // rare ones are found too. `has_none` may tell quickly that a range is not worth a look.
  template <typename Wanted, typename HasNone>
  [[nodiscard]] std::vector<std::size_t> Pick(Wanted wanted, HasNone has_none) const {
    const auto find = [&](std::size_t index, std::size_t end) {
      while (index < end) {
        const std::size_t stop = std::min(end, index + kSkippedAtOnce);
        if (has_none(index, stop - index)) index = stop;
        for (; index < stop; ++index) {
          if (wanted(index)) return index;
        }
      }
      return end;
    };
    std::vector<std::size_t> picked;
    Random random(0);
    const std::size_t stretches = std::min(count_, kSampled);
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
      const std::size_t begin = stretch * count_ / stretches;
      const std::size_t end = (stretch + 1) * count_ / stretches;
      const std::size_t start = begin + random.Below(end - begin);
      if (const std::size_t later = find(start, end); later < end) {
        picked.push_back(later);
      } else if (const std::size_t earlier = find(begin, start); earlier < start) {
        picked.push_back(earlier);
      }
    }
    return picked;
  }

  void FindMasks(const std::vector<std::size_t>& anywhere) {
    std::map<std::string_view, std::size_t> counts;
    for (const std::size_t index : anywhere) {
      if (!IsFinite(index)) continue;
      const std::size_t count = ++counts[BitsOf(index)];
      if (count > 1 && count * kMaskShare > anywhere.size()) {
        masks_[BitsOf(index)] = Magnitude(ValueAt(index));
      }
    }
  }

  void FindSaturated(std::vector<std::size_t> picked) {
    std::erase_if(picked, [&](std::size_t index) { return !IsWritten(index); });
    if (picked.empty()) return;
    const auto saturated = std::ranges::count_if(picked, [&](std::size_t index) {
      return Magnitude(ValueAt(index)) >= SaturationOf(type_);
    });
    stats_.saturated_share = static_cast<double>(saturated) / static_cast<double>(picked.size());
  }

  void FindSizes(const std::vector<std::size_t>& anywhere, const std::vector<std::size_t>& real) {
    std::vector<double> magnitudes;
    for (const std::size_t index : real) magnitudes.push_back(Magnitude(ValueAt(index)));
    std::erase(magnitudes, 0.0);
    std::ranges::sort(magnitudes);
    // Where there are only masks, the smallest is the likeliest to be a result.
    double smallest_mask = 0;
    for (const auto& [bits, magnitude] : masks_) {
      if (magnitude > 0 && (smallest_mask == 0 || magnitude < smallest_mask))
        smallest_mask = magnitude;
    }
    if (magnitudes.empty() && smallest_mask > 0) magnitudes.push_back(smallest_mask);
    if (magnitudes.empty()) return;
    // A few huge values, such as FLT_MAX for "no path", must not excuse errors in all the others.
    const double median = magnitudes[(magnitudes.size() - 1) / 2];
    stats_.typical = std::min(Rms(magnitudes), kHugeFactor * median);
    stats_.spread = magnitudes.back() / magnitudes[(magnitudes.size() - 1) * 9 / 10];

    const auto rounded =
        static_cast<std::size_t>(std::ranges::count_if(anywhere, [&](std::size_t index) {
          const double magnitude = Magnitude(ValueAt(index));
          return IsFinite(index) && magnitude > 0 &&
                 (IsReal(index) || magnitude <= kHugeFactor * stats_.typical);
        }));
    if (rounded < kFewestForAShare && rounded < count_) return;
    stats_.rounded_count =
        static_cast<double>(rounded * count_) / static_cast<double>(anywhere.size());
  }

  // Nothing if the lazy output is so far from the right one that any tolerance refuses it.
  template <typename Lazy>
  [[nodiscard]] std::optional<Signal> SignalOf(const std::string& name, Lazy lazy,
                                               const std::vector<std::size_t>& picked) {
    std::vector<double> differences;
    std::vector<double> magnitudes;
    bool within_rounding = true;
    for (const std::size_t index : picked) {
      const double difference = Magnitude(ValueAt(index) - lazy(index));
      if (!std::isfinite(difference)) continue;
      differences.push_back(difference);
      magnitudes.push_back(Magnitude(ValueAt(index)));
      within_rounding &=
          difference <= (IsTinyFloat(type_) ? 1 : kRoundingUlps) * UlpOf(type_, magnitudes.back());
    }
    const Signal signal{Rms(differences), Rms(magnitudes)};
    if (signal.difference >= signal.size / 2) return std::nullopt;
    const bool differs = signal.difference > UlpOf(ElementType::kFloat32, signal.size);
    if (IsShort() && within_rounding && differs) stats_.lost_in_rounding = name;
    return signal;
  }

  [[nodiscard]] double CapFor(const Signal& signal) const {
    const double cap = kSignalShare * signal.difference;
    if (IsShort()) return cap;
    return std::min(
        cap, std::max(kFineSignalShare * signal.difference, kFineUlps * UlpOf(type_, signal.size)));
  }

  void CompareWithInput(const Input& input, std::vector<std::size_t> picked) {
    const std::size_t step = BytesOf(input.type);
    const std::byte* const data = input.contents.bytes().data();
    const auto same = [&](std::size_t first, std::size_t count) {
      return std::memcmp(At(first), data + first * step, count * step) == 0;
    };
    // As the output's type would hold it, since a conversion is a copy too.
    const auto copied = [&](std::size_t index) {
      const Number number = LoadComplex(input.type, data + index * step);
      if (!IsShort()) return number;
      std::array<std::byte, 2> rounded{};
      StoreFloat(type_, number.real(), rounded.data());
      return LoadComplex(type_, rounded.data());
    };
    if (input.type == type_) {
      // A sparse update changes few elements, and those are the ones that count.
      picked = Pick([&](std::size_t index) { return !same(index, 1); }, same);
      std::erase_if(picked, [&](std::size_t index) { return !IsReal(index); });
    }
    const std::optional<Signal> signal = SignalOf("a copy of " + input.name, copied, picked);
    if (!signal || signal->difference <= (IsShort() ? 0 : kEqualUlps * UlpOf(type_, signal->size)))
      return;
    stats_.input_cap = std::min(stats_.input_cap, CapFor(*signal));
  }

  void CompareWithMean(const std::vector<std::size_t>& picked, double longest_input) {
    if (picked.size() < kFewestForAMean) return;
    Number mean;
    for (const std::size_t index : picked)
      mean += ValueAt(index) / static_cast<double>(picked.size());
    const std::optional<Signal> signal =
        SignalOf("one value throughout", [&](std::size_t) { return mean; }, picked);
    if (!signal) return;
    const double ulp = UlpOf(type_, signal->size);

    // The errors of n additions add up to about the root of n last places. A matrix product has
    // this many terms, and a reduction of rows fewer.
    const double likely_terms = longest_input / std::sqrt(static_cast<double>(count_));
    if (signal->difference <=
        (IsShort() ? 1 : std::max(kEqualUlps, std::sqrt(likely_terms) / 2)) * ulp) {
      if (IsShort()) stats_.mean_cap = kShortSumUlps * ulp;
      return;
    }
    // Sums of n random terms differ from each other by about one part in the root of n.
    const double root_of_terms = 2 * signal->size / signal->difference;
    // Once terms are hardly larger than the sum's last place, rounding moves all sums one way.
    const double terms = std::min(likely_terms, root_of_terms * root_of_terms);
    if (!IsShort() && terms * EpsilonOf(type_) > kDriftingSum) return;
    stats_.mean_signal = signal->difference;
    stats_.mean_cap = CapFor(*signal);
    const double sum_ulps = 2 * std::min(std::sqrt(longest_input), root_of_terms);
    stats_.sum_error = (IsShort() ? std::min(sum_ulps, kShortSumUlps) : sum_ulps) * ulp;
  }

  const ElementType type_;
  const std::size_t step_;
  const std::size_t count_;
  const std::span<const std::byte> values_;
  const std::span<const std::byte> unwritten_;
  std::map<std::string_view, double> masks_;  // Their magnitudes, by their bits.
  OutputStats stats_;
};

}  // namespace

OutputStats OutputStats::Of(ElementType type, std::span<const std::byte> values,
                            std::span<const std::byte> unwritten,
                            const std::vector<Input>& inputs) {
  return values.empty() ? OutputStats() : OutputSampler(type, values, unwritten).Run(inputs);
}

double OutputStats::Cap(double mean_error) const {
  // Values that hardly differ are long sums, which another order changes by many last places. Such
  // errors are in all elements alike, and leave the output closer to the right one than to its
  // mean.
  const double reordering =
      mean_error <= mean_signal / 2 ? std::min(kWorstOverMean * mean_error, sum_error) : 0;
  return std::min(input_cap, std::max(mean_cap, reordering));
}

}  // namespace tunefleet::agent
