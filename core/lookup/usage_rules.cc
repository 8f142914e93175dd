#include "core/lookup/usage_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/identity/placeholders.h"
#include "core/job/passing.h"

namespace tunefleet::lookup {
namespace {

constexpr std::string_view kDevicePrefix = "device.";

const v1::Value* FindIn(const ValueMap& first, const ValueMap& second, const std::string& name) {
  for (const ValueMap* values : {&first, &second}) {
    const auto found = values->find(name);
    if (found != values->end()) return &found->second;
  }
  return nullptr;
}

const std::string* FirstUnknown(const std::vector<std::string>& names, const Scope& scope) {
  const auto unknown = std::ranges::find_if(
      names, [&](const std::string& name) { return scope.Find(name) == nullptr; });
  return unknown == names.end() ? nullptr : &*unknown;
}

std::int64_t EvaluateCount(const Formula& formula, const Scope& scope, std::int64_t least) {
  FormulaEvaluator evaluator(formula, scope);
  const Operand count = evaluator.TryEvaluate({});
  if (!count.is_number() || count.number() < static_cast<double>(least) ||
      count.number() > 0x1p62 || count.number() != std::floor(count.number())) {
    throw formula.expression().ErrorFor(fmt::format("not a whole number of at least {}", least));
  }
  return count.is_integer() ? count.integer() : static_cast<std::int64_t>(count.number());
}

void RequireWithinLimits(const v1::LaunchGeometry& launch, const Situation& situation) {
  const auto require = [&](double amount, const std::string& name) {
    const v1::Value* limit = situation.Limit(name);
    if (limit == nullptr || !limit->has_int_value()) return;
    if (amount <= static_cast<double>(limit->int_value())) return;
    throw BadInput(fmt::format("its launch needs {:.0f} where device.{} is {}", amount, name,
                               limit->int_value()));
  };
  double threads = 1;
  double blocks = 1;
  double cluster_blocks = 1;
  for (const std::int64_t extent : launch.cluster()) cluster_blocks *= static_cast<double>(extent);
  for (int i = 0; i < std::min(launch.block_size(), 3); ++i) {
    threads *= static_cast<double>(launch.block(i));
    blocks *= static_cast<double>(launch.grid(i));
    require(static_cast<double>(launch.block(i)), std::string("max_block_") + "xyz"[i]);
    require(static_cast<double>(launch.grid(i)), std::string("max_grid_") + "xyz"[i]);
  }
  require(threads, "max_threads");
  require(static_cast<double>(launch.shared_bytes()), "max_shared_bytes");
  require(cluster_blocks, "max_cluster_blocks");
  if (launch.cooperative()) require(blocks, "max_cooperative_blocks");
}

bool HasWord(std::string_view text, std::string_view word) {
  for (; !text.empty(); text.remove_prefix(std::max<std::size_t>(WordLength(text), 1))) {
    if (text.substr(0, WordLength(text)) == word) return true;
  }
  return false;
}

}  // namespace

const v1::Value* Situation::Limit(const std::string& name) const {
  return FindIn(given_limits, recorded_limits, name);
}

UsageRules::UsageRules(v1::Usage usage) : usage_(std::move(usage)) {
  v1::Best best;
  *best.mutable_usage() = usage_;
  encoded_in_best_ = best.SerializeAsString();
  v1::Usage constraints;
  *constraints.mutable_constraints() = usage_.constraints();
  *constraints.mutable_let() = usage_.let();
  constraints_text_ = constraints.SerializeAsString();
  try {
    Parse();
  } catch (const Error& error) {
    parse_error_ = error.what();
  }
}

void UsageRules::Parse() {
  const auto let = std::make_shared<std::vector<NamedExpression>>();
  for (const v1::Definition& entry : usage_.let()) {
    let->push_back({entry.name(), Expression(entry.expression())});
  }
  let_ = let;
  std::set<std::string> names;
  const auto parse = [&](const std::string& text, const char* noun) {
    Formula formula(Expression(text, "", noun), let);
    names.insert(formula.names().begin(), formula.names().end());
    return formula;
  };
  for (const v1::Step& step : usage_.steps()) {
    const v1::Launch& launch = step.launch();
    if (launch.block().empty() && launch.threads().empty() && launch.grid().empty()) continue;
    StepRules rules{.entry = step.entry(), .extent_is_threads = launch.grid().empty()};
    for (const std::string& text : launch.block()) rules.block.push_back(parse(text, "block"));
    for (const std::string& text : launch.grid()) rules.extent.push_back(parse(text, "grid"));
    for (const std::string& text : launch.threads()) rules.extent.push_back(parse(text, "threads"));
    if (!launch.shared_bytes().empty())
      rules.shared_bytes = parse(launch.shared_bytes(), "shared_bytes");
    for (const std::string& text : launch.cluster())
      rules.cluster.push_back(parse(text, "cluster"));
    rules.cooperative = launch.cooperative();
    steps_.push_back(std::move(rules));
  }
  launch_names_.assign(names.begin(), names.end());
  for (const std::string& text : usage_.constraints())
    constraints_.push_back(parse(text, "constraint"));
  names_.assign(names.begin(), names.end());
}

Assessment UsageRules::Assess(const Situation& situation) const {
  Assessment assessment;
  assessment.doubt = parse_error_;
  if (!parse_error_.empty()) return assessment;
  const Scope scope = ScopeOf(situation);
  CheckConstraints(scope, assessment);
  if (!assessment.objection.empty() || FirstUnknown(launch_names_, scope) != nullptr)
    return assessment;
  try {
    for (const StepRules& step : steps_) {
      v1::LaunchGeometry& launch = *assessment.launches.Add() = GeometryOf(step, scope);
      RequireWithinLimits(launch, situation);
      if (step.entry.find('<') == std::string::npos) continue;
      launch.set_entry(ExpandEntry(
          step.entry, Bindings(let_, FromProto(situation.config), FromProto(situation.workload),
                               FromProto(situation.given_limits))));
    }
  } catch (const Error& error) {
    assessment.objection = error.what();
  }
  return assessment;
}

Scope UsageRules::ScopeOf(const Situation& situation) const {
  Scope scope;
  for (const std::string& name : names_) {
    const v1::Value* value = name.starts_with(kDevicePrefix)
                                 ? situation.Limit(name.substr(kDevicePrefix.size()))
                                 : FindIn(situation.config, situation.workload, name);
    if (value != nullptr) scope.Set(name, FromProto(*value));
  }
  return scope;
}

void UsageRules::CheckConstraints(const Scope& scope, Assessment& assessment) const {
  for (const Formula& constraint : constraints_) {
    if (const std::string* unknown = FirstUnknown(constraint.names(), scope)) {
      assessment.doubt =
          constraint.expression().ErrorFor("no value was given for " + *unknown).what();
    } else if (!FormulaEvaluator(constraint, scope).TryEvaluate({}).truth()) {
      assessment.objection = constraint.expression().ErrorFor("it does not hold").what();
      return;
    }
  }
}

v1::LaunchGeometry UsageRules::GeometryOf(const StepRules& step, const Scope& scope) {
  v1::LaunchGeometry launch;
  launch.set_entry(step.entry);
  launch.set_cooperative(step.cooperative);
  const std::size_t axes = std::max({step.block.size(), step.extent.size(), step.cluster.size()});
  for (std::size_t i = 0; i < axes; ++i) {
    const auto count = [&](const std::vector<Formula>& extents) -> std::int64_t {
      return i < extents.size() ? EvaluateCount(extents[i], scope, 1) : 1;
    };
    const std::int64_t block = count(step.block);
    const std::int64_t cluster = count(step.cluster);
    std::int64_t grid = count(step.extent);
    if (step.extent_is_threads) grid = ((grid - 1) / block / cluster + 1) * cluster;
    if (grid % cluster != 0) {
      throw step.cluster[i].expression().ErrorFor("it does not divide the grid");
    }
    launch.add_block(block);
    launch.add_grid(grid);
    if (!step.cluster.empty()) launch.add_cluster(cluster);
  }
  if (step.shared_bytes) launch.set_shared_bytes(EvaluateCount(*step.shared_bytes, scope, 0));
  return launch;
}

std::vector<LaunchExpressions> UsageRules::ExpressLaunches(const Situation& situation) const {
  std::vector<LaunchExpressions> launches;
  if (!parse_error_.empty() || FirstUnknown(launch_names_, ScopeOf(situation)) != nullptr) {
    return launches;
  }
  for (const StepRules& step : steps_) {
    LaunchExpressions& launch = launches.emplace_back(Express(step, situation));
    for (const NamedExpression& entry : *let_) {
      if (step.entry.find('<') == std::string::npos || !HasWord(step.entry, entry.name)) continue;
      launch.conditions.push_back(
          {fmt::format("{0} == {0}", entry.name), fmt::format("the entry \"{}\"", step.entry)});
    }
  }
  return launches;
}

// The twin of GeometryOf and RequireWithinLimits.
LaunchExpressions UsageRules::Express(const StepRules& step, const Situation& situation) {
  LaunchExpressions launch;
  const auto count = [&](const Formula& formula, int least) {
    const std::string& text = formula.expression().text();
    launch.conditions.push_back(
        {fmt::format("{1} <= ({0}) == int(({0})) and float(({0})) <= 2 ** 62", text, least),
         fmt::format("the launch's \"{}\"", text)});
    return fmt::format("int(({}))", text);
  };
  const auto require = [&](const std::string& amount, const std::string& name) {
    const v1::Value* limit = situation.Limit(name);
    if (limit == nullptr || !limit->has_int_value()) return;
    launch.conditions.push_back({fmt::format("float({}) <= float(device.{})", amount, name),
                                 "the launch against device." + name});
  };
  const std::size_t axes = std::max({step.block.size(), step.extent.size(), step.cluster.size()});
  for (std::size_t i = 0; i < std::min<std::size_t>(axes, 3); ++i) {
    const auto extent = [&](const std::vector<Formula>& extents) {
      return i < extents.size() ? count(extents[i], 1) : "1";
    };
    const std::string block = extent(step.block);
    const std::string cluster = extent(step.cluster);
    std::string grid = extent(step.extent);
    if (step.extent_is_threads) {
      grid = fmt::format("((({} - 1) // {} // {} + 1) * {})", grid, block, cluster, cluster);
    } else if (i < step.cluster.size()) {
      launch.conditions.push_back({fmt::format("{} % {} == 0", grid, cluster), "the cluster"});
    }
    require(block, std::string("max_block_") + "xyz"[i]);
    require(grid, std::string("max_grid_") + "xyz"[i]);
    launch.threads += " * " + block;
    launch.blocks += " * " + grid;
    launch.cluster_blocks += " * " + cluster;
  }
  if (step.shared_bytes) launch.shared_bytes = count(*step.shared_bytes, 0);
  require(launch.threads, "max_threads");
  require(launch.shared_bytes, "max_shared_bytes");
  require(launch.cluster_blocks, "max_cluster_blocks");
  if (step.cooperative) require(launch.blocks, "max_cooperative_blocks");
  return launch;
}

}  // namespace tunefleet::lookup
