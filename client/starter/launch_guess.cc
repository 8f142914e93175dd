#include "client/starter/launch_guess.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/formats/scalars.h"
#include "core/expr/expression.h"

namespace tunefleet::starter {
namespace {

using Role = Knob::Role;

constexpr double kMostThreads = 1024;
constexpr double kLargestSide = 32;           // Of a square block.
constexpr double kLeastGuardedConstant = 64;  // `i < 3` is about the border, not the size.
constexpr std::int64_t kStaticSharedBytes = 48 << 10;

Polynomial ValueOf(const Knob& knob) {
  return knob.origin == Knob::Origin::kFixed ? static_cast<double>(knob.value)
                                             : Polynomial::Of(knob.name);
}

std::string Operand(const Polynomial& value) {
  const std::string text = value.Text(/*rounds_up=*/false);
  return text.find(' ') == std::string::npos ? text : '(' + text + ')';
}

class LaunchGuesser {
 public:
  explicit LaunchGuesser(Study& study) : study_(study), uses_(study.behavior.axes) {
    threaded_axes_ = std::ranges::count(uses_, true, &AxisUse::has_threads);
  }

  LaunchGuess Guess() && {
    std::size_t count = study_.is_host() ? 0 : kAxes;
    while (count > 1 && !uses_[count - 1].has_threads && !uses_[count - 1].has_blocks) --count;
    count = std::max(count, std::min(study_.behavior.required_block.size(), kAxes));
    for (std::size_t axis = 0; axis < count; ++axis) launch_.axes.push_back({BlockOf(axis)});
    while (launch_.axes.size() > 1 && launch_.axes.back().block == 1 &&
           !uses_[launch_.axes.size() - 1].has_blocks) {
      launch_.axes.pop_back();
    }
    for (Knob& knob : study_.knobs) {
      if (knob.role == Role::kNone && launch_.BlockThreads().Has(knob.name)) {
        knob.role = Role::kParameter;
      }
      if (knob.role == Role::kParameter) ChooseValues(knob);
    }
    for (std::size_t axis = 0; axis < launch_.axes.size(); ++axis) {
      if (uses_[axis].has_blocks && !CoverGuard(axis)) CoverSize(axis);
      launch_.points = launch_.points * launch_.axes[axis].extent;
    }
    const bool needs_points = std::ranges::any_of(
        study_.behavior.buffers, [](const auto& entry) { return entry.second.has_unknown_index; });
    if (launch_.points == 1 && needs_points) launch_.points = SizeFor(0);
    return std::move(launch_);
  }

 private:
  [[nodiscard]] double Typical(const Polynomial& value) const {
    return value.ValueAt(study_.Baseline());
  }

  [[nodiscard]] bool CanBeBlock(const Polynomial& size) const {
    return Typical(size) >= 1 && Typical(size) <= kMostThreads &&
           !study_.NamesAny(size, Role::kSize) && std::ranges::none_of(size.Names(), IsLaunchName);
  }

  // The one that is named for this axis, or with no axis the one that is named for none.
  [[nodiscard]] std::optional<Polynomial> BlockByName(std::optional<std::size_t> axis) const {
    for (const Knob& knob : study_.knobs) {
      if (knob.kind == NameKind::kBlock && knob.is_compiled_in() && AxisOfName(knob.name) == axis &&
          CanBeBlock(ValueOf(knob))) {
        return ValueOf(knob);
      }
    }
    return std::nullopt;
  }

  Polynomial BlockOf(std::size_t axis) {
    const Behavior& behavior = study_.behavior;
    if (axis < behavior.required_block.size()) return behavior.required_block[axis];
    if (!uses_[axis].has_threads) return 1;
    if (const auto own = BlockByName(axis)) return *own;
    const std::optional<Polynomial>& bound = behavior.launch_bound;
    if (bound && threaded_axes_ == 1 && study_.NamesAny(*bound, Role::kParameter)) return *bound;
    std::optional<Polynomial> fitting;
    Numbers apart = study_.Baseline();  // At which TILE / WORK is less than TILE.
    for (auto& [name, value] : apart) value = std::max(value, 2.0);
    for (const Polynomial& size : uses_[axis].fitting_blocks) {
      if (CanBeBlock(size) && (!fitting || size.ValueAt(apart) < fitting->ValueAt(apart))) {
        fitting = size;
      }
    }
    const std::optional<Polynomial> named = BlockByName(std::nullopt);
    // A block that steps by 2 * BLOCK_SIZE has threads that take two elements each.
    if (named && fitting && threaded_axes_ == 1 && !named->Names().empty() &&
        fitting->Has(*named->Names().begin()) && Typical(*fitting) > Typical(*named)) {
      return *named;
    }
    if (fitting && (!fitting->Names().empty() || !uses_[axis].asks_block_size)) return *fitting;
    if (named && (threaded_axes_ == 1 || Typical(*named) <= kLargestSide)) return *named;

    Knob& knob = study_.Invent(fmt::format("block_size_{}", "xyz"[axis]), Role::kParameter, 1);
    knob.kind = NameKind::kBlock;
    if (fitting && Typical(*fitting) < kMostThreads) {
      knob.given = static_cast<std::int64_t>(Typical(*fitting));
      launch_.block_limits.push_back(fmt::format("{} <= {}", knob.name, fitting->Text()));
    } else if (bound && threaded_axes_ == 1 && Typical(*bound) < 256) {
      knob.given = static_cast<std::int64_t>(Typical(*bound));
    }
    return Polynomial::Of(knob.name);
  }

  void ChooseValues(Knob& knob) const {
    std::int64_t usual = knob.value;
    const auto is_it = [&](const AxisGuess& axis) {
      return axis.block == Polynomial::Of(knob.name);
    };
    const auto extents = std::ranges::count_if(launch_.axes, is_it);
    const bool is_in_block = launch_.BlockThreads().Has(knob.name);
    const auto tested = study_.source.tested.find(knob.name);
    const bool is_tested = tested != study_.source.tested.end();
    const bool is_tile = knob.kind == NameKind::kTile || knob.kind == NameKind::kBlock;
    if (extents > 0) {
      knob.purpose = "threads in a block";
      usual = BlockValues(extents, is_it(launch_.axes[0]), knob.values);
    } else if (is_tested && tested->second.size() > 1) {
      knob.purpose = "the values that #if asks for";
      knob.values.assign(tested->second.begin(), tested->second.end());
    } else if (knob.kind == NameKind::kFlag || (is_tested && knob.kind == NameKind::kOther)) {
      knob.purpose = "a switch";
      knob.values = {0, is_tested && !tested->second.empty() ? *tested->second.begin() : 1};
      if (knob.values[1] == 0) knob.values[1] = 1;
    } else if (knob.given && (knob.value > 8 || (knob.value & (knob.value - 1)) != 0)) {
      for (const std::int64_t share : {2, 4}) {
        if (knob.value % share == 0) knob.values.push_back(knob.value / share);
      }
      if (knob.value <= INT32_MAX) knob.values.push_back(2 * knob.value);
    } else if (study_.is_host() &&
               formats::LowerCase(knob.name).find("thread") != std::string::npos) {
      knob.values = {1, 2, 4, 8, 16};
      usual = 1;
    } else if (is_tile && study_.is_host()) {
      knob.values = {8, 16, 32, 64, 128};
    } else if (is_tile && (is_in_block || study_.behavior.shared_bytes.Has(knob.name)) &&
               !MultipliesBlock(knob.name)) {
      knob.values = {8, 16, 32};
    } else {
      knob.values = {1, 2, 4, 8};
      if (is_tile) usual = 1;
    }
    knob.value = knob.given.value_or(usual);
    knob.values.push_back(knob.value);
    std::ranges::sort(knob.values);
    knob.values.erase(std::ranges::unique(knob.values).begin(), knob.values.end());
  }

  // Such a tile is the work of one thread.
  [[nodiscard]] bool MultipliesBlock(const std::string& name) const {
    const Polynomial threads = launch_.BlockThreads();
    return !threads.Has(name) &&
           std::ranges::any_of(study_.behavior.shared_bytes.Terms(), [&](const Polynomial& term) {
             return term.Has(name) &&
                    std::ranges::any_of(threads.Names(), [&](auto& one) { return term.Has(one); });
           });
  }

  // For a knob that is so many of the block's extents. Returns the baseline's.
  std::int64_t BlockValues(std::ptrdiff_t extents, bool is_x,
                           std::vector<std::int64_t>& values) const {
    if (threaded_axes_ <= 1) {
      values = {32, 64, 128, 256, 512};
      return 256;
    }
    if (extents > 1) {
      values =
          extents == 2 ? std::vector<std::int64_t>{8, 16, 32} : std::vector<std::int64_t>{4, 8};
      return extents == 2 ? 16 : 4;
    }
    values = is_x ? std::vector<std::int64_t>{16, 32, 64, 128}
                  : std::vector<std::int64_t>{1, 2, 4, 8, 16};
    return is_x ? 32 : threaded_axes_ == 2 ? 4 : 2;
  }

  [[nodiscard]] Polynomial WithBlocks(Polynomial value) const {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      value =
          value.With(BlockName(axis), axis < launch_.axes.size() ? launch_.axes[axis].block : 1);
    }
    return value;
  }

  // By the guard that needs the most blocks.
  bool CoverGuard(std::size_t axis) {
    double most_blocks = 0;
    for (const Guard& guard : study_.behavior.guards) {
      const Polynomial index = WithBlocks(guard.index);
      const Polynomial per_block = index.FactorOf(GridName(axis));
      const Polynomial end = RoundedUp(guard.end);
      if (per_block.term_count() != 1 || std::ranges::count_if(index.Names(), IsLaunchName) != 1 ||
          (end.Names().empty() && Typical(end) < kLeastGuardedConstant)) {
        continue;
      }
      const double blocks = Typical(end) / Typical(per_block);
      if (!(blocks > most_blocks)) continue;
      most_blocks = blocks;
      launch_.axes[axis].extent = end;
      launch_.axes[axis].per_block = per_block;
    }
    return most_blocks > 0;
  }

  // With no guard, each block covers the longest step that is not a whole row.
  void CoverSize(std::size_t axis) {
    AxisGuess& guess = launch_.axes[axis];
    guess.extent = SizeFor(axis);
    guess.is_guarded = false;
    for (Polynomial step : uses_[axis].steps) {
      const bool is_tile = std::ranges::any_of(study_.knobs, [&](const Knob& knob) {
        return IsTuned(knob.kind) && ValueOf(knob) == step;
      });
      const bool spans_rows = study_.NamesAny(step, Role::kSize) ||
                              (!is_tile && Typical(WithBlocks(step)) > 16 * Typical(guess.block));
      for (const Knob& knob : study_.knobs) {
        if (knob.role != Role::kParameter) step = step.With(knob.name, 1);
      }
      if (spans_rows) step = step.Over(step.ValueAt({})).value_or(1);
      step = WithBlocks(step);
      const double gain = Typical(step) - Typical(guess.per_block);
      if (gain > 0 || (gain == 0 && step.Names().size() > guess.per_block.Names().size())) {
        guess.per_block = step;
      }
    }
  }

  Polynomial SizeFor(std::size_t axis) {
    const Knob* chosen = nullptr;
    const auto rank = [&](const Knob& knob) {
      // What an index is multiplied by is the length of a row, and not their number.
      const auto has_it = [&](const Polynomial& step) { return step.Has(knob.name); };
      return std::tuple(std::ranges::none_of(uses_[axis].steps, has_it),
                        AxisOfName(knob.name) == axis, knob.kind == NameKind::kSize,
                        !launch_.points.Has(knob.name));
    };
    for (const Knob& knob : study_.knobs) {
      const bool is_size = knob.role == Role::kSize ||
                           (knob.kind == NameKind::kSize && knob.value >= kLeastGuardedConstant);
      if (is_size && (chosen == nullptr || rank(knob) > rank(*chosen))) chosen = &knob;
    }
    return ValueOf(chosen != nullptr ? *chosen : study_.Invent("n", Role::kSize, 4096));
  }

  Study& study_;
  const std::array<AxisUse, kAxes>& uses_;
  std::ptrdiff_t threaded_axes_ = 0;
  LaunchGuess launch_;
};

bool BaselineSatisfies(const Study& study, const std::string& constraint) {
  Scope scope;
  for (const Knob& knob : study.knobs) scope.Set(knob.name, knob.value);
  scope.Set("device.max_threads", static_cast<std::int64_t>(kMostThreads));
  scope.Set("device.max_shared_bytes", kStaticSharedBytes);
  try {
    return Expression(constraint).Holds(scope);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Polynomial RoundedUp(const Polynomial& value) {
  Polynomial sum;
  for (const Polynomial& term : value.Terms()) {
    if (term.ValueAt({}) > 0) sum = sum + term;
  }
  return sum;
}

Polynomial LaunchGuess::Resolve(Polynomial value) const {
  for (std::size_t i = 0; i < kAxes; ++i) {
    const AxisGuess axis = i < axes.size() ? axes[i] : AxisGuess{};
    value = value.With(BlockName(i), axis.block)
                .With(GridName(i), axis.extent.Over(axis.per_block).value_or(axis.extent));
  }
  return value;
}

Polynomial LaunchGuess::BlockThreads() const {
  Polynomial threads = 1;
  for (const AxisGuess& axis : axes) threads = threads * axis.block;
  return threads;
}

LaunchGuess GuessLaunch(Study& study) { return LaunchGuesser(study).Guess(); }

std::vector<std::string> GuessConstraints(const Study& study, const LaunchGuess& launch) {
  std::vector<std::string> constraints;
  const auto add = [&](const Polynomial& varying, const std::string& text) {
    if (study.NamesAny(varying, Role::kParameter) && std::ranges::count(constraints, text) == 0 &&
        BaselineSatisfies(study, text)) {
      constraints.push_back(text);
    }
  };
  const Polynomial threads = launch.BlockThreads();
  const std::string threads_text = threads.Text(/*rounds_up=*/false);
  add(threads, threads_text + " <= device.max_threads");
  if (const auto& bound = study.behavior.launch_bound; bound && *bound != threads) {
    add(threads * *bound, fmt::format("{} <= {}", threads_text, bound->Text()));
  }
  for (const std::string& limit : launch.block_limits) add(threads, limit);
  const Polynomial& shared = study.behavior.shared_bytes;
  add(shared, fmt::format("{} <= {}", shared.Text(),
                          study.language == "cuda" ? std::to_string(kStaticSharedBytes)
                                                   : "device.max_shared_bytes"));
  std::vector<Division> divisions = study.behavior.divisions;
  for (const AxisGuess& axis : launch.axes) {
    if (!axis.is_guarded) divisions.push_back({axis.extent, axis.per_block});
  }
  for (const Division& division : divisions) {
    const Polynomial whole = launch.Resolve(division.whole);
    const Polynomial part = launch.Resolve(division.part);
    if (part.Names().empty() && !study.NamesAny(whole, Role::kSize)) continue;
    add(whole + part, fmt::format("{} % {} == 0", Operand(whole), Operand(part)));
  }
  return constraints;
}

}  // namespace tunefleet::starter
