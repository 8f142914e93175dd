#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/formats/scalars.h"
#include "client/starter/study.h"
#include "core/expr/expression.h"

namespace tunefleet::starter {
namespace {

constexpr std::int64_t kMostThreads = 1024;
constexpr double kLeastGuardedConstant = 64;  // `i < 3` is about the border, not the size.
constexpr std::int64_t kStaticSharedBytes = 48 << 10;

// A run is short if it stays within these.
constexpr std::int64_t kLargestSize = 1 << 20;
constexpr std::int64_t kSmallestSize = 8;
constexpr double kMostBufferBytes = 12 << 20;
constexpr double kMostWork = 1 << 26;

// An upper bound that is shorter: without what is subtracted.
Polynomial RoundedUp(const Polynomial& value) {
  Polynomial sum;
  for (const Polynomial& term : value.Terms()) sum = sum + (term.ValueAt({}) > 0 ? term : 0);
  return sum;
}

Polynomial ValueOf(const Knob& knob) {
  return knob.origin == Knob::kFixed ? static_cast<double>(knob.value) : Polynomial(knob.name);
}

std::string Operand(const Polynomial& value) {
  const std::string text = value.Text(/*rounds_up=*/false);
  return text.find(' ') == std::string::npos ? text : '(' + text + ')';
}

struct LaunchGuesser {
  void Settle(Knob& knob) const {
    const bool steers =
        study.shaping.contains(knob.name) || study.reached.contains('@' + knob.name);
    const bool is_other = knob.meaning.kind > Meaning::kSetting;
    const bool is_width = knob.meaning.axis == 0 && study.source.tested.contains(knob.name);
    if (is_width) knob.meaning.kind = Meaning::kWidth;  // A size that chooses a typedef.
    if (knob.origin == Knob::kFixed) return;
    if (knob.origin == Knob::kArgument && is_other) {
      knob.role = steers ? Knob::kSize : Knob::kNone;
      if (!steers) knob.value = 1;
    } else if (knob.meaning.is_tuned() || (is_other && steers)) {
      knob.role = Knob::kParameter;
    } else {
      knob.role = knob.meaning.kind == Meaning::kSize && !knob.given ? Knob::kSize : Knob::kSetting;
    }
  }

  Knob& Invent(std::string name, Knob::Role role) {
    while (study.FindKnob(name) != nullptr || study.types.contains(name)) name += '_';
    return study.knobs.emplace_back(Knob{.name = name, .origin = Knob::kInvented, .role = role});
  }

  [[nodiscard]] bool CanBeBlock(const Polynomial& size) const {
    const double threads = study.Typical(size);
    return threads >= 1 && threads <= kMostThreads && threads == std::floor(threads) &&
           !study.NamesAny(size, Knob::kSize) && !NamesLaunch(size);
  }

  // The one that is named for this axis, or with no axis the one that is named for none.
  [[nodiscard]] const Knob* BlockByName(std::optional<std::size_t> axis) const {
    const auto found = std::ranges::find_if(study.knobs, [&](const Knob& knob) {
      return knob.meaning.kind == Meaning::kBlock && knob.meaning.axis == axis &&
             knob.is_compiled_in() && CanBeBlock(ValueOf(knob));
    });
    return found == study.knobs.end() ? nullptr : &*found;
  }

  Polynomial BlockOf(std::size_t index) {
    const Axis& axis = study.axes[index];
    const std::vector<Polynomial>& required = study.attributes["reqd_work_group_size"];
    if (index < required.size() && CanBeBlock(required[index])) return required[index];
    if (!axis.has_threads) return 1;
    if (const Knob* own = BlockByName(index)) return ValueOf(*own);
    const bool is_bounded = threaded_axes == 1 && CanBeBlock(bound);
    if (is_bounded && !bound.Names().empty()) return bound;
    std::optional<Polynomial> fit;
    Numbers apart;  // At which TILE / WORK is less than TILE.
    for (const Knob& knob : study.knobs) apart[knob.name] = std::max<double>(knob.value, 2);
    for (const Polynomial& size : axis.fitting_blocks) {
      if (size.term_count() == 1 && CanBeBlock(size) &&
          (!fit || size.ValueAt(apart) < fit->ValueAt(apart)))
        fit = size;
    }
    const Knob* named = BlockByName(std::nullopt);
    // A block that steps by 2 * BLOCK_SIZE has threads that take two elements each.
    if (named != nullptr &&
        (fit ? threaded_axes == 1 && study.Typical(fit->FactorOf(named->name)) > 1
             : threaded_axes == 1 || named->value <= 32)) {
      return ValueOf(*named);
    }
    std::int64_t given = index < study.launched_block.size() ? study.launched_block[index] : 0;
    if (given < 1 || given > kMostThreads) given = is_bounded ? std::lround(bound.ValueAt({})) : 0;
    // Code that never asks for the block's size is written for one.
    if (given > 0 && !axis.asks_block_size && (!fit || fit->Names().empty()))
      return static_cast<double>(given);
    if (fit && (!fit->Names().empty() || !axis.asks_block_size)) return *fit;
    Knob& knob = Invent(fmt::format("block_size_{}", "xyz"[index]), Knob::kParameter);
    if (fit) limits.emplace_back(Polynomial(knob.name), *fit);
    if (given == 0 && fit && study.Typical(*fit) < 256) given = std::lround(study.Typical(*fit));
    if (given > 0) knob.given = given;
    return Polynomial(knob.name);
  }

  // For a knob that counts the threads along an axis: the baseline's value, and then the others.
  [[nodiscard]] std::vector<std::int64_t> BlockValues(const Polynomial& self) const {
    const Polynomial threads = study.BlockThreads();
    if (threads == self && threaded_axes == 1) return {256, 32, 64, 128, 512};
    if (threads == self * self) return {16, 8, 32};
    if (threads == self * self * self) return {4, 8};
    if (threads.FactorOf(*self.Names().begin()) == 0) return {};
    if (study.axes[0].block == self) return {32, 16, 64, 128};
    if (std::ranges::count(study.axes, self, &Axis::block) == 0) return {};
    return {threaded_axes == 2 ? 4 : 2, 1, 2, 4, 8, 16};
  }

  // The same for any other.
  [[nodiscard]] std::vector<std::int64_t> OtherValues(const Knob& knob) const {
    const auto tested = study.source.tested.find(knob.name);
    const bool is_tested = tested != study.source.tested.end();
    const std::set<std::int64_t> compared = is_tested ? tested->second : std::set<std::int64_t>();
    if (compared.size() > 1) return {compared.begin(), compared.end()};
    if (knob.meaning.kind == Meaning::kFlag || (is_tested && !knob.meaning.is_tuned())) {
      return {0, compared.empty() ? 1 : std::max<std::int64_t>(*compared.begin(), 1)};
    }
    const std::int64_t given = knob.given.value_or(1);
    if (given > 2 && given <= INT32_MAX && (given > 8 || given % 2 == 1)) {
      return {given % 2 == 0 ? given / 2 : given, 2 * given};
    }
    if (knob.meaning.kind > Meaning::kTile) return {1, 2, 4, 8};
    if (study.language.is_host()) {
      if (formats::LowerCase(knob.name).find("thread") != std::string::npos)
        return {1, 2, 4, 8, 16};
      return {32, 8, 16, 64, 128};
    }
    // A tile that is named for an axis, or sizes nothing shared, is the work of one thread.
    const bool is_shared = SharedBytes().Has(knob.name) && !knob.meaning.axis;
    if (is_shared || study.BlockThreads().Has(knob.name)) return {16, 8, 32};
    return {1, 2, 4, 8};
  }

  void ChooseValues(Knob& knob) const {
    std::vector<std::int64_t> values = BlockValues(Polynomial(knob.name));
    if (values.empty()) values = OtherValues(knob);
    knob.value = knob.given.value_or(values.front());
    knob.values = {values.begin(), values.end()};
    knob.values.insert(knob.value);
  }

  [[nodiscard]] Polynomial SharedBytes() const {
    Polynomial bytes;
    for (const auto& [name, one] : study.shared_arrays) bytes = bytes + one;
    return bytes;
  }

  [[nodiscard]] Polynomial WithBlocks(Polynomial value) const {
    for (std::size_t i = 0; i < kAxes; ++i) value = value.With(BlockName(i), study.axes[i].block);
    return value;
  }

  // By the bounds check that needs the most blocks.
  bool CoverGuard(std::size_t axis) {
    double most_blocks = 0;
    for (const auto& [index, limit] : study.guards) {
      const Polynomial per_block = WithBlocks(index).FactorOf(GridName(axis));
      const Polynomial end = RoundedUp(WithBlocks(limit));
      const double blocks = study.Typical(end) / study.Typical(per_block);
      const auto is_grid = [](const std::string& name) { return name.starts_with("#g"); };
      if (RoundedUp(per_block).term_count() != 1 ||
          std::ranges::count_if(index.Names(), is_grid) != 1 ||
          (end.Names().empty() && study.Typical(end) < kLeastGuardedConstant) ||
          !(blocks > most_blocks)) {
        continue;
      }
      most_blocks = blocks;
      study.axes[axis].extent = end;
      study.axes[axis].per_block = per_block;
    }
    if (study.axes[axis].per_block.term_count() > 1)
      limits.emplace_back(1, study.axes[axis].per_block);  // It has a halo.
    return most_blocks > 0;
  }

  // The part of a block's step through a buffer that is not a whole row.
  [[nodiscard]] Polynomial WithinRow(Polynomial step, const Axis& axis) const {
    if (NamesLaunch(step) && !axis.fitting_blocks.empty())
      step = WithBlocks(axis.fitting_blocks[0]);
    for (const std::string& name : step.Names()) {
      if (name[0] == '#' || study.FindKnob(name)->role == Knob::kSize) step = step.With(name, 1);
    }
    return step;
  }

  // With no bounds check, a block covers its longest step within a row, or else the fewest rows.
  void CoverIndices(std::size_t index) {
    Axis& axis = study.axes[index];
    std::vector<Polynomial> ends;
    for (const auto& [path, use] : study.buffers) {
      for (const Polynomial& bytes : use.ends)
        ends.push_back(WithBlocks(bytes.Over(use.element_bytes).value_or(0)));
    }
    std::map<std::string, int> votes;  // For a size that the axis runs along.
    std::tuple<bool, double> best = {false, -INFINITY};
    for (const Polynomial& end : ends) {
      for (const Polynomial& step : RoundedUp(end.FactorOf(GridName(index))).Terms()) {
        const Polynomial own = WithinRow(step, axis);
        const int sign = own == step ? 1 : -100;
        for (const std::string& name : (sign > 0 ? end : step).Names()) votes[name] += sign;
        const std::tuple rank(sign > 0, study.Typical(own) * sign);
        if (rank > best && study.Typical(own) >= 1)
          std::tie(best, axis.per_block) = std::pair(rank, own);
      }
    }
    const Knob* chosen = nullptr;
    const auto rank = [&](const Knob& knob) {
      return std::tuple(votes[knob.name], knob.meaning.axis == index,
                        !(study.axes[0].extent * study.axes[1].extent).Has(knob.name),
                        knob.meaning.kind == Meaning::kSize);
    };
    for (const Knob& knob : study.knobs) {
      if (knob.role == Knob::kSize && (chosen == nullptr || rank(knob) > rank(*chosen)))
        chosen = &knob;
    }
    axis.extent = ValueOf(chosen != nullptr ? *chosen : Invent("n", Knob::kSize));
    study.divisions.emplace_back(axis.extent, axis.per_block);
    unguarded.push_back(axis.per_block);
  }

  void SetSizes(std::int64_t size) {
    for (Knob& knob : study.knobs) knob.value = knob.role == Knob::kSize ? size : knob.value;
  }

  [[nodiscard]] bool IsShort(std::int64_t size) const {
    Polynomial threads = study.BlockThreads();
    for (std::size_t axis = 0; axis < kAxes; ++axis) threads = threads * Polynomial(GridName(axis));
    // What the size has no bearing on cannot be helped by a smaller one.
    const auto fits = [&](const Polynomial& amount, double limit) {
      return !study.NamesAny(study.Resolve(amount), Knob::kSize) ||
             study.Typical(study.Resolve(amount)) <= limit;
    };
    bool is_short = fits(threads, kMostBufferBytes) && fits(SharedBytes(), kStaticSharedBytes) &&
                    fits(SizeOf(study, kDynamicShared, 1), kStaticSharedBytes);
    for (const Polynomial& repeats : study.repeats) is_short &= fits(threads * repeats, kMostWork);
    for (const auto& [path, use] : study.buffers)
      is_short &= fits(SizeOf(study, path, 1), kMostBufferBytes);
    for (const Slot& slot : study.slots)
      is_short &= slot.knob.empty() || HoldsInteger(slot.type.element, size);
    return is_short;
  }

  void Constrain(const Polynomial& varying, const std::string& text) {
    Scope scope;
    for (const Knob& knob : study.knobs) scope.Set(knob.name, knob.value);
    scope.Set("device.max_threads", kMostThreads);
    scope.Set("device.max_shared_bytes", kStaticSharedBytes);
    if (study.NamesAny(varying, Knob::kParameter) &&
        std::ranges::count(study.constraints, text) == 0 && Expression(text).Holds(scope)) {
      study.constraints.push_back(text);
    }
  }

  void AddConstraints() {
    const Polynomial threads = study.BlockThreads();
    Constrain(threads, threads.Text(/*rounds_up=*/false) + " <= device.max_threads");
    if (bound != 0 && bound != threads) limits.emplace_back(threads, bound);
    for (const auto& [value, most] : limits)
      Constrain(value + most, fmt::format("{} <= {}", value.Text(false), most.Text(false)));
    Constrain(SharedBytes(),
              fmt::format("{} <= {}", SharedBytes().Text(),
                          study.language.has_local_arguments ? "device.max_shared_bytes"
                                                             : std::to_string(kStaticSharedBytes)));
    for (const auto& [first, second] : study.divisions) {
      const Polynomial whole = study.Resolve(first);
      const Polynomial part = study.Resolve(second);
      if (part.Names().empty() && !study.NamesAny(whole, Knob::kSize)) continue;
      Constrain(whole + part, fmt::format("{} % {} == 0", Operand(whole), Operand(part)));
    }
  }

  Study& study;
  std::ptrdiff_t threaded_axes = std::ranges::count(study.axes, true, &Axis::has_threads);
  Polynomial bound = {};
  std::vector<Study::Pair> limits = {};  // first <= second
  std::vector<Polynomial> unguarded = {};
};

}  // namespace

void GuessLaunch(Study& study) {
  LaunchGuesser guesser{study};
  if (!study.attributes["__launch_bounds__"].empty())
    guesser.bound = study.attributes["__launch_bounds__"][0];
  for (Knob& knob : study.knobs) guesser.Settle(knob);
  for (std::size_t i = 0; i < kAxes; ++i) study.axes[i].block = guesser.BlockOf(i);
  for (Knob& knob : study.knobs) {
    if (knob.role == Knob::kParameter) guesser.ChooseValues(knob);
  }
  for (std::size_t i = 0; i < kAxes; ++i) {
    if (study.axes[i].has_blocks && !guesser.CoverGuard(i)) guesser.CoverIndices(i);
  }
  const bool is_lost =
      std::ranges::any_of(study.buffers, [](const auto& one) { return one.second.is_lost; });
  if (is_lost && std::ranges::count(study.knobs, Knob::kSize, &Knob::role) == 0)
    guesser.Invent("n", Knob::kSize);

  std::int64_t size = kLargestSize;
  for (guesser.SetSizes(size); size > kSmallestSize && !guesser.IsShort(size);)
    guesser.SetSizes(size /= 2);
  for (const Polynomial& per_block : guesser.unguarded) {
    const double step = std::clamp<double>(study.Typical(per_block), 1, kLargestSize);
    guesser.SetSizes(size = std::llround(std::ceil(static_cast<double>(size) / step) * step));
  }
  guesser.AddConstraints();
}

Polynomial SizeOf(const Study& study, const std::string& path, double unit) {
  if (!study.buffers.contains(path)) return 0;
  const BufferUse& use = study.buffers.at(path);
  std::vector<Polynomial> ends = use.ends;
  if (use.is_lost)
    ends.push_back(use.element_bytes * (use.is_shared ? study.BlockThreads() : study.Points()));
  // Compared at a size that dwarfs any block, so that the choice holds as the size grows.
  Numbers large;
  for (const Knob& knob : study.knobs)
    large[knob.name] = knob.role == Knob::kSize ? kLargestSize : knob.value;
  Polynomial size;
  double largest = 0;
  for (const Polynomial& end : ends) {
    Polynomial one = RoundedUp(study.Resolve(end));
    const double rounding = (one - study.Resolve(end)).ValueAt(large);
    const bool is_per_block = NamesLaunch(end, "#g") && !NamesLaunch(end, "#b");
    for (const Knob& knob : study.knobs) {
      if (knob.role != Knob::kParameter || use.is_shared) continue;
      const Polynomial least =
          one.With(knob.name, static_cast<double>(std::max<std::int64_t>(*knob.values.begin(), 1)));
      const Polynomial most = one.With(knob.name, static_cast<double>(*knob.values.rbegin()));
      const bool shrinks = least.ValueAt(large) > most.ValueAt(large);
      if (!shrinks || !is_per_block) one = shrinks ? least : most;
    }
    if (one.ValueAt(large) - rounding <= largest) continue;
    largest = one.ValueAt(large) - rounding;
    size = one;
  }
  return size * (1 / unit);
}

bool Study::NamesAny(const Polynomial& value, Knob::Role role) const {
  return std::ranges::any_of(
      knobs, [&](const Knob& knob) { return knob.role == role && value.Has(knob.name); });
}

double Study::Typical(const Polynomial& value) const {
  Numbers numbers;
  for (std::size_t axis = 0; axis < kAxes; ++axis)
    numbers.insert({{BlockName(axis), 16}, {GridName(axis), 256}});
  for (const Knob& knob : knobs) numbers[knob.name] = static_cast<double>(knob.value);
  return value.ValueAt(numbers);
}

Polynomial Study::Resolve(Polynomial value) const {
  for (std::size_t i = 0; i < kAxes; ++i) {
    const Polynomial blocks =
        axes[i].extent.Over(RoundedUp(axes[i].per_block)).value_or(axes[i].extent);
    value = value.With(BlockName(i), axes[i].block).With(GridName(i), blocks);
  }
  return value;
}

Polynomial Study::BlockThreads() const { return axes[0].block * axes[1].block * axes[2].block; }

Polynomial Study::Points() const {
  Polynomial points = axes[0].extent * axes[1].extent * axes[2].extent;
  const auto is_size = [&](const std::string& name) { return FindKnob(name)->role == Knob::kSize; };
  for (const Knob& knob : knobs) {
    if (knob.role == Knob::kSize && std::ranges::count_if(points.Names(), is_size) < 2 &&
        !points.Has(knob.name)) {
      points = points * Polynomial(knob.name);
    }
  }
  return points;
}

}  // namespace tunefleet::starter
