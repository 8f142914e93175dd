// Faults planted in five kinds of kernel, at each float type and on several ranges of data. It
// prints the counts that docs/benchmarks.md gives.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

#include "core/base/random.h"
#include "tests/agent/verify/outputs.h"

namespace tunefleet::agent {
namespace {

enum class Variant : std::uint8_t {
  kPlain,
  // Right:
  kBackwards,
  kInFourParts,  // Each of which is rounded to the output's type.
  kPrecisely,    // With more bits than the others add in.
  // Wrong:
  kSkippedTail,
  kSwappedIndex,
  kWrongSign,
  kMissingTerm,
  kStaleElement,
};

constexpr std::array kRightVariants = {Variant::kBackwards, Variant::kInFourParts,
                                       Variant::kPrecisely};
constexpr std::array kFaults = {Variant::kSkippedTail, Variant::kSwappedIndex, Variant::kWrongSign,
                                Variant::kMissingTerm, Variant::kStaleElement};

// A fault has to be caught if it moves an element by this many times what rounding can, and
// by more than a millionth of the largest one.
constexpr double kWellBeyondRounding = 16;

// One variant's way to add. As on a GPU, 16-bit types are added in 32 bits.
struct Arithmetic {
  [[nodiscard]] double Step(long double number) const {
    return type == ElementType::kFloat64 ? static_cast<double>(number) : static_cast<float>(number);
  }

  [[nodiscard]] double Sum(Numbers terms) const {
    if (variant == Variant::kSkippedTail)
      terms.resize(terms.size() - std::min<std::size_t>(3, terms.size() / 2));
    if (variant == Variant::kMissingTerm) terms[terms.size() / 2] = 0;
    if (variant == Variant::kWrongSign) terms[terms.size() / 2] *= -1;
    if (variant == Variant::kBackwards) std::ranges::reverse(terms);
    const std::size_t parts = variant == Variant::kInFourParts && terms.size() > 8 ? 4 : 1;
    double total = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      long double sum = 0;
      for (std::size_t i = part; i < terms.size(); i += parts) {
        sum = variant == Variant::kPrecisely ? sum + terms[i] : Step(sum + Step(terms[i]));
      }
      total = Step(total + (parts > 1 ? Rounded(type, Step(sum)) : sum));
    }
    return total;
  }

  // `index`, or the other of its pair.
  [[nodiscard]] std::size_t Index(std::size_t index) const {
    return variant == Variant::kSwappedIndex ? index ^ 1 : index;
  }

  ElementType type;
  Variant variant;
};

using Inputs = std::vector<Numbers>;

struct PlantedKernel {
  const char* name;
  std::vector<std::size_t> input_counts;
  std::size_t output_count;
  bool in_place;  // The output starts as the first input.
  std::function<double(const Arithmetic&, const Inputs&, std::size_t index)> element;
};

PlantedKernel Reduction(const char* name, std::size_t rows, std::size_t length) {
  return {name,
          {rows * length},
          rows,
          false,
          [length](const Arithmetic& math, const Inputs& in, std::size_t row) {
            const auto first =
                in[0].begin() + static_cast<std::ptrdiff_t>(math.Index(row) * length);
            return math.Sum({first, first + static_cast<std::ptrdiff_t>(length)});
          }};
}

std::vector<PlantedKernel> PlantedKernels() {
  constexpr std::size_t kSide = 12;
  constexpr std::size_t kDepth = 512;
  constexpr std::size_t kRow = 32;
  constexpr std::size_t kLength = 1024;
  const auto product = [](const Arithmetic& math, const Inputs& in, std::size_t index) {
    const std::size_t column = index % kSide;
    Numbers terms;
    for (std::size_t k = 0; k < kDepth; ++k) {
      const std::size_t at =
          math.variant == Variant::kSwappedIndex ? column * kDepth + k : k * kSide + column;
      terms.push_back(in[0][index / kSide * kDepth + k] * in[1][at]);
    }
    return math.Sum(terms);
  };
  const auto stencil = [](const Arithmetic& math, const Inputs& in, std::size_t index) {
    const auto at = [&](std::size_t i) { return in[0][i % kLength]; };
    const double here = at(index);
    return math.Sum(
        {here, 0.1 * (at(index + kLength - 1) - here), 0.1 * (at(math.Index(index + 1)) - here)});
  };
  const auto softmax = [](const Arithmetic& math, const Inputs& in, std::size_t index) {
    const std::span row(&in[0][index / kRow * kRow], kRow);
    const double most = std::ranges::max(row);
    Numbers terms;
    for (const double score : row) terms.push_back(std::exp(score - most));
    return terms[math.Index(index % kRow)] / math.Sum(terms);
  };
  const auto update = [](const Arithmetic& math, const Inputs& in, std::size_t index) {
    return math.Sum({in[0][index], -0.01 * in[1][math.Index(index)], -1e-4 * in[0][index]});
  };
  return {{"product", {kSide * kDepth, kSide * kDepth}, kSide * kSide, false, product},
          Reduction("reduction", 32, 200),
          Reduction("reduction", 16, 4099),
          {"stencil", {kLength}, kLength, false, stencil},
          {"softmax", {8 * kRow}, 8 * kRow, false, softmax},
          {"update", {kLength, kLength}, kLength, true, update}};
}

// One kernel on one set of data.
class PlantedRun {
 public:
  PlantedRun(const PlantedKernel& kernel, ElementType type, double low, double high, Random& random,
             const PlantedRun* own = nullptr)
      : kernel_(kernel), type_(type), argument_(OutputOf(type, kernel.output_count)) {
    InputData data{.on_own_data = own != nullptr ? &*own->right_ : nullptr};
    for (const std::size_t count : kernel.input_counts) {
      Numbers& input = inputs_.emplace_back(count);
      for (double& x : input) x = Rounded(type, low + (high - low) * random.Uniform());
      const bool is_output = kernel.in_place && data.inputs.empty();
      data.inputs.push_back({is_output ? "y" : "x", type, ContentsOf(type, input)});
    }
    plain_ = Output(Variant::kPlain);
    right_.emplace(argument_, argument_.tolerance, "the baseline", ContentsOf(type, plain_),
                   Contents(), data);
  }

  [[nodiscard]] Numbers Output(Variant variant) const {
    Numbers output;
    for (std::size_t index = 0; index < kernel_.output_count; ++index) {
      // What an earlier step left there: the old value, or else a result from other data.
      const bool stale = variant == Variant::kStaleElement && index == kernel_.output_count / 2;
      const double value = stale && kernel_.in_place
                               ? inputs_[0][index]
                               : kernel_.element({type_, variant}, inputs_, stale ? 1 : index);
      output.push_back(Rounded(type_, value));
    }
    return output;
  }

  [[nodiscard]] const Numbers& plain() const { return plain_; }
  [[nodiscard]] std::string Fault(const Numbers& got) const {
    return FaultOf(*right_, argument_, got);
  }

  // Kernel Tuner's default check is numpy.allclose(right, got, atol=1e-6).
  [[nodiscard]] bool IsAllClose(const Numbers& got) const {
    return std::ranges::equal(plain_, got, [](double right, double ours) {
      return std::abs(right - ours) <= 1e-6 + 1e-5 * std::abs(ours);
    });
  }

  [[nodiscard]] double Distance(const Numbers& got) const {
    double most = 0;
    for (std::size_t i = 0; i < got.size(); ++i)
      most = std::max(most, std::abs(got[i] - plain_[i]));
    return most;
  }

 private:
  const PlantedKernel& kernel_;
  ElementType type_;
  ResolvedArgument argument_;
  Inputs inputs_;
  Numbers plain_;
  std::optional<RightOutput> right_;
};

struct Counts {
  int all = 0;
  int refused = 0;
  int refused_by_allclose = 0;
};

void PlantIn(const PlantedKernel& kernel, ElementType type,
             std::optional<std::pair<double, double>> range, Random& random,
             std::map<std::string, Counts>& counts) {
  const auto [low, high] = range.value_or(std::pair(0.0, 1.0));
  SCOPED_TRACE(fmt::format("{} of {} in [{}, {})", kernel.name, NameOf(type), low, high));
  const PlantedRun own(kernel, type, low, high, random);
  const double largest =
      std::abs(std::ranges::max(own.plain(), {}, [](double x) { return std::abs(x); }));
  if (!std::isfinite(largest)) return;
  const PlantedRun other(kernel, type, range ? low : -0.75, range ? high : 0.75, random, &own);
  const auto judge = [&](Variant variant, const Numbers& got, const std::string& row) {
    std::string fault = own.Fault(got);
    if (fault.empty()) fault = other.Fault(other.Output(variant));
    ++counts[row].all;
    counts[row].refused += fault.empty() ? 0 : 1;
    counts[row].refused_by_allclose += own.IsAllClose(got) ? 0 : 1;
    return fault;
  };

  double rounding = UlpOf(type, largest);
  for (const Variant variant : kRightVariants) {
    const Numbers got = own.Output(variant);
    rounding = std::max(rounding, own.Distance(got));
    EXPECT_EQ(judge(variant, got, "right"), "") << "variant " << static_cast<int>(variant);
  }
  for (const Variant fault : kFaults) {
    const Numbers got = own.Output(fault);
    const double moved = own.Distance(got) / rounding;
    if (moved <= kWellBeyondRounding || own.Distance(got) <= 1e-6 * largest) {
      judge(fault, got, "faults near rounding");
    } else {
      EXPECT_NE(judge(fault, got, "faults well beyond rounding"), "")
          << "fault " << static_cast<int>(fault) << " moves it by " << moved
          << " times the rounding";
    }
  }
}

TEST(PlantedFaults, AreCaughtAndNoRightOrderIsRefused) {
  using Range = std::optional<std::pair<double, double>>;
  const std::vector<Range> ranges = {std::nullopt,  {{-1, 1}},  {{0, 0.01}}, {{0, 8}},
                                     {{-100, 100}}, {{10, 11}}, {{300, 301}}};
  Random random(static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)));
  std::map<std::string, Counts> counts;
  for (const PlantedKernel& kernel : PlantedKernels()) {
    for (const ElementType type : kFloatTypes) {
      for (const Range& range : ranges) PlantIn(kernel, type, range, random, counts);
    }
  }
  for (const auto& [row, count] : counts) {
    fmt::print("{}: {} outputs, {} refused; numpy.allclose refuses {}\n", row, count.all,
               count.refused, count.refused_by_allclose);
  }
}

}  // namespace
}  // namespace tunefleet::agent
