#include "client/starter/behavior.h"

#include <algorithm>
#include <ranges>

#include "client/starter/names.h"
#include "client/starter/walker.h"
#include "core/base/error.h"

namespace tunefleet::starter {
namespace {

constexpr int kMostWalkedSteps = 300'000;
constexpr int kDeepestWalk = 400;

bool IsInSharedMemory(const Variable& variable) {
  return Mentions(variable.type, {"__shared__", "__local", "local"});
}

bool HasGridName(const Polynomial& value) {
  return value.Has(GridName(0)) || value.Has(GridName(1)) || value.Has(GridName(2));
}

}  // namespace

std::string BlockName(std::size_t axis) { return "#block" + std::to_string(axis); }
std::string GridName(std::size_t axis) { return "#grid" + std::to_string(axis); }
bool IsLaunchName(const std::string& name) { return name.starts_with('#'); }

Walker::Descent::Descent(Walker& walker) : walker_(walker) {
  if (++walker.steps_ > kMostWalkedSteps || walker.depth_ >= kDeepestWalk) {
    throw BadInput("the kernel is too long to follow");
  }
  ++walker.depth_;
}

Walker::Walker(const BehaviorSetup& setup, Behavior& behavior)
    : setup_(setup), behavior_(behavior), typical_(setup.typical), scopes_(1) {
  typical_[kDataName] = 256;
  for (std::size_t axis = 0; axis < kAxes; ++axis) {
    typical_[BlockName(axis)] = 256;
    typical_[GridName(axis)] = 16;
  }
  for (const auto& [name, value] : setup.integers) scopes_[0][name] = Estimate::Exactly(value);
}

void Walker::Walk(const Function& kernel) {
  for (const Variable& global : setup_.outline.globals) {
    const bool is_filled = Mentions(global.type, {"__constant__"}) && global.value.empty();
    if (is_filled && !setup_.integers.contains(global.name)) {
      DeclareBuffer(global);
    } else if (!setup_.integers.contains(global.name)) {
      Declare(global, std::nullopt);
    }
  }
  scopes_.emplace_back();
  for (const Variable& parameter : kernel.parameters) {
    const std::optional<SourceType> type = setup_.types.Find(parameter.type);
    if (parameter.stars > 0 || !parameter.extents.empty() || (type && type->stars > 0)) {
      DeclareBuffer(parameter);
    } else if (!setup_.integers.contains(parameter.name)) {
      scopes_.back()[parameter.name] = {};
    }
  }
  if (!kernel.launch_bound.empty()) behavior_.launch_bound = Evaluate(kernel.launch_bound).most;
  for (const Tokens& extent : kernel.required_block) {
    behavior_.required_block.push_back(Evaluate(extent).most.value_or(1));
  }
  RunBlock(kernel.body);
  for (const auto& [name, bytes] : shared_arrays_) {
    behavior_.shared_bytes = behavior_.shared_bytes + bytes;
  }
}

void Walker::RunBlock(TokenSpan tokens) {
  scopes_.emplace_back();
  while (!tokens.empty()) tokens = Between(tokens, RunStatement(tokens));
  scopes_.pop_back();
}

std::size_t Walker::RunStatement(TokenSpan tokens) {
  const Descent descent(*this);
  const Token& first = At(tokens, 0);
  if (first.text == "{") {
    RunBlock(Inside(tokens, 0));
    return Closer(tokens, 0) + 1;
  }
  if (first.text == "if") return RunIf(tokens);
  if (first.IsAnyOf({"else", "do"})) return 1 + RunStatement(Between(tokens, 1));
  if (first.IsAnyOf({"case", "default"})) return FindOutside(tokens, ":") + 1;
  if (first.IsAnyOf({"for", "while", "switch", "_Pragma"})) {
    const std::size_t body = Closer(tokens, 1) + 1;
    const std::vector<TokenSpan> parts = SplitOutside(Inside(tokens, 1), ";");
    if (first.text == "while") return body + RunLoop(Inside(tokens, 1), {}, Between(tokens, body));
    if (parts.size() != 3) return body + RunStatement(Between(tokens, body));
    scopes_.emplace_back();
    if (At(parts[0], 1).text == "=") {  // An outer counter starts afresh.
      for (const TokenSpan one : SplitOutside(parts[0], ",")) {
        Declare({At(one, 0).text}, Evaluate(Between(one, 2)));
      }
    } else {
      RunSimple(parts[0]);
    }
    const std::size_t length = RunLoop(parts[1], parts[2], Between(tokens, body));
    scopes_.pop_back();
    return body + length;
  }
  const std::size_t end = FindOutside(tokens, ";");
  if (first.text == "return") {
    const Estimate value = Evaluate(Between(tokens, 1, end));
    returned_ = returned_ ? Larger(*returned_, value) : value;
  } else {
    RunSimple(tokens.first(end));
  }
  return end + 1;
}

std::vector<Walker::Limit> Walker::LimitsOf(TokenSpan condition) {
  std::vector<Limit> limits;
  const bool is_conjunction = FindOutside(condition, "||") == condition.size() &&
                              FindOutside(condition, "?") == condition.size();
  for (TokenSpan part : is_conjunction ? SplitOutside(condition, "&&") : std::vector{condition}) {
    while (At(part, 0).text == "(" && Closer(part, 0) + 1 == part.size()) part = Inside(part, 0);
    const TokenSpan end = Between(part, 2);
    if (!At(part, 1).IsAnyOf({"<", "<="}) || SplitOutside(end, "&&").size() != 1 ||
        SplitOutside(end, "||").size() != 1 || SplitOutside(end, "?").size() != 1) {
      Evaluate(part);
      continue;
    }
    const Estimate variable = Evaluate(part.first(1));
    const Estimate bound = Number(Evaluate(end));
    Apply(part[1].text, variable, bound);
    if (variable.is_pointer()) continue;
    limits.push_back({part[0].text, bound.most});
    if (bound.most && part[1].text == "<") limits.back().most = *bound.most - 1;
  }
  return limits;
}

std::size_t Walker::RunIf(TokenSpan tokens) {
  const std::size_t open = At(tokens, 1).text == "constexpr" ? 2 : 1;
  const std::vector<Limit> limits = LimitsOf(Inside(tokens, open));
  scopes_.emplace_back();
  for (const Limit& limit : limits) {
    const Estimate* variable = FindVariable(limit.variable);
    // What follows from the grid is bounded by the launch.
    if (variable != nullptr && limit.most && !variable->is_exact &&
        (!variable->most ||
         (!HasGridName(*variable->most) && Typical(*limit.most) < Typical(*variable->most)))) {
      scopes_.back()[limit.variable] = {limit.most};
    }
  }
  std::size_t end = Closer(tokens, open) + 1;
  end += RunStatement(Between(tokens, end));
  scopes_.pop_back();
  return At(tokens, end).text == "else" ? end + RunStatement(Between(tokens, end)) : end;
}

std::size_t Walker::RunLoop(TokenSpan condition, TokenSpan step, TokenSpan body) {
  const std::vector<Limit> limits = LimitsOf(condition);
  Loop loop = {.trips = std::nullopt, .counter = "", .outer_scopes = scopes_.size()};
  if (Estimate* counter = limits.empty() ? nullptr : FindVariable(limits[0].variable)) {
    loop.counter = limits[0].variable;
    const Estimate start = *counter;
    const std::optional<Polynomial>& last = limits[0].most;
    const TokenSpan own_step = step.first(FindOutside(step, ","));
    Estimate stride = Estimate::Exactly(1);
    if (At(own_step, 1).text == "+=") stride = Number(Evaluate(Between(own_step, 2)));
    const bool counts_up = Mentions(own_step, {"++", "+=", "+"});
    std::optional<Polynomial> most = last;
    if (last && counts_up && stride.most) {
      const Polynomial span = *last + 1 - (start.is_exact ? start.most.value_or(0) : 0);
      // From `first` to `first + count`, it runs `count` times wherever it starts.
      const Polynomial count = *last + 1 - start.most.value_or(0);
      const bool is_window = start.most && (!count.Names().empty() || Typical(count) > 1);
      loop.trips = (is_window ? count : span).Over(*stride.most);
      if (start.is_exact && stride.is_exact && span.term_count() == 1) {
        most = *last + 1 - *stride.most;
      }
      NoteShaping(stride.most);
    }
    NoteShaping(last);
    *FindVariable(loop.counter) = {most};
  }
  loops_.push_back(loop);
  Polynomial repeats = 1;
  for (const Loop& outer : loops_) repeats = repeats * outer.trips.value_or(1);
  behavior_.repeats.push_back(repeats);

  Evaluate(step);
  const std::size_t advanced = loops_.back().advanced.size();
  const std::size_t length = RunStatement(body);
  // Once more, with the pointers and indices that the body advances at their ends.
  if (loops_.back().advanced.size() > advanced) RunStatement(body);
  loops_.pop_back();
  return length;
}

void Walker::RunSimple(TokenSpan statement) {
  const std::vector<Variable> variables = DeclaredBy(statement);
  if (variables.empty()) Evaluate(statement);
  for (const Variable& variable : variables) Declare(variable, std::nullopt);
}

std::vector<std::optional<Polynomial>> Walker::ExtentsOf(const Variable& variable) {
  std::vector<std::optional<Polynomial>> extents;
  for (const Tokens& extent : variable.extents) {
    extents.push_back(Number(Evaluate(extent)).most);
    NoteShaping(extents.back());
  }
  return extents;
}

Polynomial Walker::LanesOf(TokenSpan type) {
  const std::optional<SourceType> found = setup_.types.Find(type);
  if (!found) return 1;
  if (!found->written_lanes.empty()) return Evaluate(found->written_lanes).most.value_or(1);
  // With `#if WIDTH == 4` around a typedef of float4, the other branches presumably follow suit.
  const auto width = setup_.integers.find(found->chosen_by);
  const bool follows_width = width != setup_.integers.end() && IsWidthName(found->chosen_by) &&
                             Typical(width->second) == found->lanes;
  return follows_width ? width->second : found->lanes;
}

void Walker::DeclareBuffer(const Variable& variable) {
  const std::optional<SourceType> type = setup_.types.Find(variable.type);
  Estimate pointer = {.most = Polynomial(), .is_exact = true, .buffer = variable.name};
  pointer.lanes = LanesOf(variable.type);
  pointer.extents = ExtentsOf(variable);
  BufferUse& use = behavior_.buffers[variable.name];
  use.lanes = pointer.lanes;
  use.element_bytes = BytesOf(type ? type->element : ElementType::kFloat32);
  use.holds_integers = type && IsInteger(type->element);
  use.is_const = type && type->is_const;
  use.is_shared = IsInSharedMemory(variable);
  if (variable.stars == 0 && (!type || type->stars == 0)) {
    std::optional<Polynomial> size = pointer.lanes;
    for (const auto& extent : pointer.extents) {
      size = size && extent ? std::optional(*size * *extent) : std::nullopt;
    }
    if (size) use.ends.push_back(*size);
    if (variable.extents.empty()) pointer = {};  // A scalar in constant memory.
  }
  scopes_.back()[variable.name] = pointer;
}

void Walker::Declare(const Variable& variable, std::optional<Estimate> value) {
  if (IsInSharedMemory(variable) && Mentions(variable.type, {"extern"})) {
    return DeclareBuffer(variable);
  }
  if (!value) value = variable.value.empty() ? Estimate{Polynomial()} : Evaluate(variable.value);
  const std::optional<SourceType> type = setup_.types.Find(variable.type);
  if (value->is_pointer()) {
    if (type && variable.stars > 0) value = Cast(variable.type, *value);
  } else if (!variable.extents.empty()) {
    value = Estimate{.extents = ExtentsOf(variable), .is_shared_array = IsInSharedMemory(variable)};
    for (const auto& extent : value->extents)
      behavior_.in_extents.merge(extent.value_or(0).Names());
    Polynomial bytes = type ? static_cast<double>(BytesOf(type->element) * type->lanes) : 1;
    for (const auto& extent : value->extents) bytes = bytes * extent.value_or(1);
    if (value->is_shared_array) shared_arrays_[variable.name] = bytes;
  } else if (!variable.is_reference) {
    value = type && !IsInteger(type->element) ? Estimate{} : Number(*value);
  }
  scopes_.back()[variable.name] = *value;
}

Estimate* Walker::FindVariable(const std::string& name) {
  for (auto& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.find(name); found != scope.end()) return &found->second;
  }
  return nullptr;
}

Behavior BehaviorOf(const Function& kernel, const BehaviorSetup& setup) {
  Behavior behavior;
  try {
    Walker(setup, behavior).Walk(kernel);
  } catch (const Error&) {
    for (auto& [name, use] : behavior.buffers) {
      use.has_unknown_index = true;
      use.is_written = !use.is_const;
      use.reads = 1;
    }
  }
  return behavior;
}

}  // namespace tunefleet::starter
