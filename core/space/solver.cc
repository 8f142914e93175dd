#include "core/space/solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "core/expr/formula.h"
#include "core/space/restriction.h"

namespace tunefleet::space {
namespace {

constexpr std::int64_t kStepsPerFailure = 1000;  // An exception is thrown and caught.
constexpr std::int64_t kStepsPerBinding = 500;
constexpr std::size_t kMostConfigBytes = 400;

// One operand of a constraint's outermost `and`s.
struct Rule {
  Formula formula;
  std::vector<std::size_t> parameters = {};  // Those that it reads, ascending.
  std::uint64_t combinations = 1;            // Of their values.
  std::optional<std::string> failure = {};   // One that it has met.
};

enum class OnFailure : std::uint8_t { kKeepConfig, kThrow };

LetList ParseLet(const std::vector<Definition>& definitions) {
  std::vector<NamedExpression> entries;
  entries.reserve(definitions.size());
  for (const auto& [name, expression] : definitions) {
    entries.push_back({name, Expression(expression, "let." + name)});
  }
  return std::make_shared<std::vector<NamedExpression>>(std::move(entries));
}

// Says whether a rule holds for values of its parameters, under every set of constants.
class RuleCheck {
 public:
  RuleCheck(Rule& rule, const SpaceSpec& spec, OnFailure on_failure, Budget& budget)
      : rule_(rule),
        spec_(spec),
        on_failure_(on_failure),
        budget_(budget),
        operands_(rule.parameters.size()) {
    std::vector<std::string> names;
    for (const std::size_t index : rule.parameters) names.push_back(spec.parameters[index].name);
    for (const Scope& constants : spec.constants) {
      budget.Spend(kStepsPerBinding * (1 + std::ssize(spec.let)));
      evaluators_.emplace_back(rule.formula, constants, names);
      if (names.size() == rule.formula.names().size()) break;  // It reads no constant.
    }
  }

  bool operator()(std::span<const std::uint32_t> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      operands_[i] = Operand::Of(ParameterAt(i).values[values[i]]);
    }
    return std::ranges::all_of(evaluators_, [&](FormulaEvaluator& evaluator) {
      const Operand result = evaluator.TryEvaluate(operands_);
      budget_.Spend(evaluator.steps() + std::ssize(values));
      if (result.kind() != Operand::Kind::kFailure) return result.truth();
      Fail(result.text(), values);
      return true;
    });
  }

 private:
  [[nodiscard]] const Parameter& ParameterAt(std::size_t position) const {
    return spec_.parameters[rule_.parameters[position]];
  }

  void Fail(std::string_view cause, std::span<const std::uint32_t> values) {
    budget_.Spend(kStepsPerFailure);
    if (rule_.failure && on_failure_ == OnFailure::kKeepConfig) return;
    Values config;
    for (std::size_t i = 0; i < values.size(); ++i) {
      config[ParameterAt(i).name] = ParameterAt(i).values[values[i]];
    }
    const std::string where = config.empty() ? "" : " for " + ToText(config);
    rule_.failure = std::string(cause) + CleanText(where, kMostConfigBytes);
    if (on_failure_ == OnFailure::kThrow) throw rule_.formula.expression().ErrorFor(*rule_.failure);
  }

  Rule& rule_;
  const SpaceSpec& spec_;
  OnFailure on_failure_;
  Budget& budget_;
  std::vector<Operand> operands_;
  std::vector<FormulaEvaluator> evaluators_;
};

class Solver {
 public:
  explicit Solver(const SpaceSpec& spec) : spec_(spec) {
    for (std::size_t i = 0; i < spec.parameters.size(); ++i)
      positions_[spec.parameters[i].name] = i;
    const LetList let = ParseLet(spec.let);
    for (std::size_t i = 0; i < spec.constraints.size(); ++i) {
      AddRules(Expression(spec.constraints[i], fmt::format("constraints[{}]", i), "constraint"),
               let);
    }
  }

  std::vector<Group> Run() && {
    FormGroups();
    // Rules on few combinations go first, and spare the others the configs that they exclude.
    std::vector<Rule*> order;
    for (Rule& rule : rules_) order.push_back(&rule);
    std::ranges::stable_sort(order, {}, &Rule::combinations);
    for (Rule* rule : order) {
      if (!ApplyOrRefuse(*rule, OnFailure::kKeepConfig)) throw EmptySpace(*rule);
    }
    // Only now is it known which configs remain, and so whether a failure matters.
    for (Rule& rule : rules_) {
      if (rule.failure) ApplyOrRefuse(rule, OnFailure::kThrow);
    }
    return std::move(groups_);
  }

 private:
  void AddRules(const Expression& constraint, const LetList& let) {
    RequireNames(Formula(constraint, let));
    for (Expression& conjunct : constraint.Conjuncts()) {
      Rule rule{Formula(std::move(conjunct), let)};
      for (const std::string& name : rule.formula.names()) {
        const auto position = positions_.find(name);
        if (position == positions_.end()) continue;
        rule.parameters.push_back(position->second);
        rule.combinations = SaturatingProduct(rule.combinations, Width(position->second));
      }
      std::ranges::sort(rule.parameters);
      rules_.push_back(std::move(rule));
    }
  }

  void RequireNames(const Formula& formula) const {
    for (const std::string& name : formula.names()) {
      if (positions_.contains(name)) continue;
      for (const Scope& constants : spec_.constants) {
        if (constants.Find(name) != nullptr) continue;
        std::vector<std::string> known = constants.Names();
        for (const Parameter& parameter : spec_.parameters) known.push_back(parameter.name);
        formula.RequireNames(std::move(known));
      }
    }
  }

  [[nodiscard]] std::size_t Width(std::size_t parameter) const {
    return spec_.parameters[parameter].values.size();
  }

  // Starts over with unconstrained groups. The last has no parameters, for the rules that read
  // none.
  void FormGroups() {
    std::vector<std::size_t> labels(spec_.parameters.size());
    std::iota(labels.begin(), labels.end(), 0);
    for (const Rule& rule : rules_) {
      for (const std::size_t parameter : rule.parameters) {
        const auto [kept, dropped] = std::pair(labels[rule.parameters.front()], labels[parameter]);
        if (kept != dropped) std::ranges::replace(labels, dropped, kept);
      }
    }
    std::map<std::size_t, std::vector<std::size_t>> members;
    for (std::size_t i = 0; i < labels.size(); ++i) members[labels[i]].push_back(i);
    members[labels.size()] = {};

    groups_.clear();
    group_of_.resize(labels.size());
    for (auto& [label, parameters] : members) {
      std::vector<std::size_t> widths;
      for (const std::size_t parameter : parameters) {
        group_of_[parameter] = groups_.size();
        widths.push_back(Width(parameter));
      }
      groups_.push_back({std::move(parameters), Diagram::Full(widths)});
    }
  }

  // False if no config is left.
  bool Apply(Rule& rule, OnFailure on_failure) {
    Group& group =
        rule.parameters.empty() ? groups_.back() : groups_[group_of_[rule.parameters[0]]];
    std::vector<TestedLevel> levels;
    for (std::size_t level = 0; level < group.parameters.size(); ++level) {
      const std::size_t parameter = group.parameters[level];
      if (std::ranges::binary_search(rule.parameters, parameter))
        levels.push_back({level, Width(parameter)});
    }
    RuleCheck check(rule, spec_, on_failure, budget_);
    group.diagram = Restrict(group.diagram, levels, std::ref(check), budget_);
    return group.diagram.root() != Diagram::kNothing;
  }

  bool ApplyOrRefuse(Rule& rule, OnFailure on_failure) {
    try {
      return Apply(rule, on_failure);
    } catch (const Budget::Exhausted&) {
      // Failures are slow, so if there were any they are the likelier mistake.
      throw rule.formula.expression().ErrorFor(rule.failure.value_or(
          "the space is too large to count; tie fewer parameters together, list those that are "
          "tied next to each other, or give them fewer values"));
    }
  }

  // Users read their constraints from the top, so look for the culprit in that order too.
  Error EmptySpace(const Rule& culprit) {
    const Rule* first = &culprit;
    try {
      FormGroups();
      const auto found = std::ranges::find_if(
          rules_, [this](Rule& rule) { return !Apply(rule, OnFailure::kKeepConfig); });
      if (found != rules_.end()) first = &*found;
    } catch (const Budget::Exhausted&) {
      first = &culprit;
    }
    return first->formula.expression().ErrorFor(
        "it excludes the last configs, so the space is empty; loosen it or add values");
  }

  const SpaceSpec& spec_;
  std::map<std::string_view, std::size_t> positions_;
  std::vector<Rule> rules_;
  std::vector<Group> groups_;
  std::vector<std::size_t> group_of_;
  Budget budget_;
};

}  // namespace

std::vector<Group> Solve(const SpaceSpec& spec) { return Solver(spec).Run(); }

}  // namespace tunefleet::space
