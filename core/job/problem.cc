#include "core/job/problem.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/identity/placeholders.h"
#include "core/job/checks.h"
#include "core/job/first_space.h"
#include "core/job/limits.h"
#include "core/job/workload_groups.h"

namespace tunefleet {
namespace {

using job_checks::Quoted;
using job_checks::RequireAtMost;

constexpr std::string_view kParameterRole = "parameter";

std::string_view ReservedFor(std::string_view name) {
  if (name == "time_ms") return "a trial's time";
  if (name == "i") return "the index in a fill";
  if (name == "device") return "the device's limits";
  return {};
}

std::vector<Value> DistinctValues(const v1::Parameter& axis, const std::string& field) {
  if (axis.values().empty()) throw BadInput(Quoted(axis.name()) + " has no values", field);
  RequireAtMost(axis.values().size(), kMaxParameterValues, "values of " + Quoted(axis.name()),
                field);
  std::vector<Value> values;
  std::set<Value> seen;
  for (const v1::Value& given : axis.values()) {
    Value value = job_checks::PassableValue(given, field);
    if (seen.insert(value).second) values.push_back(std::move(value));
  }
  return values;
}

// A part of a file has a length as the file does, if its size is a plain number.
std::optional<std::int64_t> LengthOfView(const v1::Argument& argument) {
  if (argument.same_as().empty()) return std::nullopt;
  const Value size = ValueFromText(argument.size());
  const auto* count = std::get_if<std::int64_t>(&size);
  return count == nullptr ? std::nullopt : std::optional(*count);
}

}  // namespace

Problem::Problem(const v1::Job& job) : job_(job), data_(job), arguments_(FlattenArguments(job)) {
  ReadWorkloads();
  parameters_ = ReadAxes(job.parameters(), "parameters");
  names_ = value_names_;
  for (const auto& [name, value] : TypicalGpuLimits()) names_.push_back("device." + name);
  for (const FlatArgument& argument : arguments_) {
    if (argument.given->file().empty() && !LengthOfView(*argument.given)) continue;
    names_.push_back(argument.short_name);
  }
  ReadLet();
  RequireAtMost(job.constraints().size(), kMaxListItems, "constraints", "constraints");
  for (const std::string& text : job.constraints()) {
    constraints_.push_back(
        Parse(text, job_checks::ItemField("constraints", constraints_.size()), "constraint"));
  }
}

void Problem::Declare(const std::string& name, std::string_view role, const std::string& field) {
  job_checks::RequireName(name, field);
  if (const std::string_view use = ReservedFor(name); !use.empty()) {
    throw BadInput(
        fmt::format("a {} cannot be called {}, which stands for {}", role, Quoted(name), use),
        field);
  }
  if (const auto [entry, is_new] = roles_.emplace(name, role); !is_new) {
    throw BadInput(fmt::format("a {} cannot be called {}: there is a {} of that name already", role,
                               Quoted(name), entry->second),
                   field);
  }
  value_names_.push_back(name);
}

std::vector<Parameter> Problem::ReadAxes(
    const google::protobuf::RepeatedPtrField<v1::Parameter>& axes, std::string_view list) {
  const bool are_parameters = list == "parameters";
  RequireAtMost(axes.size(), are_parameters ? kMaxSpaceParameters : kMaxWorkloadNames,
                are_parameters ? list : "names in `specialize`", std::string(list));
  std::vector<Parameter> read;
  std::size_t value_count = 0;
  for (const v1::Parameter& axis : axes) {
    const std::string field = fmt::format("{}.{}", list, axis.name());
    Declare(axis.name(), are_parameters ? kParameterRole : "`specialize` value", field);
    job_checks::RequireKnown(axis.passing(), field + ".as");
    RequireAtMost(value_count += axis.values().size(), kMaxJobValues, "values in all", field);
    read.push_back({.name = axis.name(), .values = DistinctValues(axis, field)});
  }
  return read;
}

void Problem::ReadWorkloads() {
  groups_ = GroupWorkloads(job_, ReadAxes(job_.specialize(), "specialize"));
  if (job_.workloads().empty()) return;
  std::set<std::string> names;
  for (const auto& [name, value] : job_.workloads(0).values()) names.insert(name);
  for (const std::string& name : names) Declare(name, "workload value", "workloads." + name);
}

void Problem::ReadLet() {
  RequireAtMost(job_.let().size(), kMaxListItems, "`let` values", "let");
  std::vector<NamedExpression> let = ParseDefinitions(job_.let(), "let");
  for (const NamedExpression& entry : let) {
    for (const std::string& name : entry.expression.names()) {
      if (std::ranges::count(names_, name) > 0) continue;
      if (std::ranges::count(let, name, &NamedExpression::name) == 0) continue;
      throw entry.expression.ErrorFor(Quoted(name) + " must be defined above its first use");
    }
    entry.expression.RequireNames(names_);
    Declare(entry.name, "`let` value", "let." + entry.name);
    names_.push_back(entry.name);
  }
  let_ = std::make_shared<const std::vector<NamedExpression>>(std::move(let));
}

bool Problem::IsParameter(std::string_view name) const {
  const auto entry = roles_.find(name);
  return entry != roles_.end() && entry->second == kParameterRole;
}

bool Problem::IsValue(std::string_view name) const { return roles_.contains(name); }

Formula Problem::Parse(std::string_view text, std::string field, std::string noun) const {
  Expression expression(text, std::move(field), std::move(noun));
  expression.RequireNames(names_);
  return {std::move(expression), let_};
}

void Problem::RequireTemplate(std::string_view text, const std::string& field) const {
  job_checks::RequireLine(text, field);
  bool follows_dollar = false;
  for (const TextPiece& piece : SplitAtPlaceholders(text)) {
    if (piece.is_placeholder && !follows_dollar && !IsValue(piece.text)) {
      job_checks::RefuseUnknown("name in braces", piece.text, value_names_, field);
    }
    follows_dollar = piece.text.ends_with('$');
  }
}

Bindings Problem::Bind(const Values& config, const Values& workload, const Values& limits) const {
  Bindings bindings(let_, config, workload, limits);
  for (const FlatArgument& flat : arguments_) {
    const v1::Argument& argument = *flat.given;
    const std::string& name = flat.short_name;
    if (IsValue(name)) continue;
    if (const auto count = LengthOfView(argument)) bindings.scope().SetLength(name, *count);
    if (argument.file().empty()) continue;
    try {
      const std::uint64_t count = data_.Open(argument, bindings, {}).contents.count;
      bindings.scope().SetLength(name, static_cast<std::int64_t>(count));
    } catch (const Error&) {
      continue;  // Resolving the argument reports this, if it matters.
    }
  }
  return bindings;
}

SpaceSpec Problem::SpecFor(const WorkloadGroup& group, const Values& limits) const {
  SpaceSpec spec = {.parameters = parameters_,
                    .constraints = {job_.constraints().begin(), job_.constraints().end()}};
  for (const Values& workload : group.workloads) {
    spec.constants.push_back(Bind({}, workload, limits).scope());
  }
  for (const v1::Definition& entry : job_.let()) {
    spec.let.push_back({.name = entry.name(), .expression = entry.expression()});
  }
  return spec;
}

Space Problem::SpaceFor(const WorkloadGroup& group, const Values& limits) const {
  return Space(SpecFor(group, limits));
}

Space Problem::SpaceOnAnyDevice(const WorkloadGroup& group) const {
  SpaceSpec spec = SpecFor(group, {});
  for (std::size_t i = 0; i < constraints_.size(); ++i) {
    // Replaced rather than removed, so that errors give the others' positions in the job.
    if (ReadsLimits(constraints_[i])) spec.constraints[i] = "True";
  }
  return Space(std::move(spec));
}

bool Problem::ConstraintsReadLimits() const {
  return std::ranges::any_of(constraints_, ReadsLimits);
}

bool ReadsLimits(const Formula& formula) {
  return std::ranges::any_of(formula.names(),
                             [](const std::string& name) { return name.starts_with("device."); });
}

}  // namespace tunefleet
