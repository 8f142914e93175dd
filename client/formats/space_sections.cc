#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "client/formats/sections.h"
#include "core/expr/expression.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

bool HoldsAnyOf(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

// `2**20`, `1 << 10` or `4 * 1024`. As a string, each would be a trap in constraints and sizes.
bool IsConstantProduct(std::string_view text) {
  return text.find_first_not_of("0123456789_ *<+-/()") == std::string_view::npos &&
         HoldsAnyOf(text, "*<") && HoldsAnyOf(text, "0123456789");
}

// `1..8`, `1-8`, `16 32 64` or `16; 32`.
bool IsImprovisedList(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789 .-:;") == std::string_view::npos &&
         (HoldsAnyOf(text, " -:;") || text.find("..") != std::string_view::npos);
}

Value ReadListedValue(const Field& item) {
  Value value = item.AsValue();
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr || !item.is_plain()) return value;
  if (IsConstantProduct(*text)) return Expression(*text, item.path(), "value").Evaluate();
  if (IsImprovisedList(*text)) {
    item.RefuseAsNot("one value (put commas between values, or quote it if it is text)");
  }
  // As a macro's text, all from the slashes on would be a comment.
  if (text->find(" // ") != std::string::npos) {
    item.RefuseAsNot("a constant (what depends on other values goes in `let` or `constraints`)");
  }
  return value;
}

std::vector<Value> EvaluateValues(const std::string& text, const Field& field) {
  const Expression expression(text, field.path(), "values");
  if (!expression.names().empty()) {
    throw expression.ErrorFor(fmt::format(
        "unknown name \"{}\"; put strings in a list, as in [float, double], and what depends on "
        "other values in `constraints`",
        expression.names().front()));
  }
  return expression.EvaluateList();
}

std::vector<Value> ValuesOfScalar(const Field& field) {
  Value value = field.AsValue();
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return {std::move(value)};
  if (HoldsAnyOf(*text, "([") || IsConstantProduct(*text)) return EvaluateValues(*text, field);
  if (HoldsAnyOf(*text, ",")) return EvaluateValues('[' + *text + ']', field);
  if (field.is_plain() && IsImprovisedList(*text)) {
    field.RefuseAsNot("a list such as [1, 2, 4], or an expression such as range(1, 9)");
  }
  return {std::move(value)};
}

std::vector<Value> ValuesOfList(const Field& field) {
  const std::vector<Field> items = field.Items(kMaxParameterValues);
  if (items.size() == 1 && items[0].is_plain()) {
    // An unquoted comprehension is a YAML list of one string.
    const std::string text = items[0].AsText();
    const std::size_t loop = text.find(" for ");
    if (text.find(" in ", loop) != std::string::npos) {
      return EvaluateValues('[' + text + ']', field);
    }
  }
  std::vector<Value> values;
  values.reserve(items.size());
  for (const Field& item : items) {
    if (values.size() > kMaxParameterValues) break;  // The caller refuses them.
    if (item.is_plain() && !item.is_null() && item.AsText().starts_with("range(")) {
      std::ranges::move(EvaluateValues(item.AsText(), item), std::back_inserter(values));
    } else {
      values.push_back(ReadListedValue(item));
    }
  }
  return values;
}

void ReadAxes(const Field& section, google::protobuf::RepeatedPtrField<v1::Parameter>& axes) {
  std::size_t value_count = 0;
  for (const Field& entry : section.Entries()) {
    v1::Parameter& axis = *axes.Add();
    axis.set_name(entry.key());
    if (entry.is_map()) {
      entry.RequireSection("parameter");
      if (const auto as = entry.Find("as")) axis.set_passing(as->AsEnum<v1::Passing>());
    }
    const std::vector<Value> values = ReadValueList(entry.is_map() ? entry.Get("values") : entry);
    job_checks::RequireAtMost(value_count += values.size(), kMaxJobValues, "values in all",
                              entry.path());
    for (const Value& value : values) *axis.add_values() = ToProto(value);
  }
}

// The first name varies slowest. In a list of workloads a string is never an expression.
void AddCrossedWorkloads(const Field& map, bool is_listed, v1::Job& job) {
  const std::vector<Field> axes = map.Entries();
  job_checks::RequireAtMost(axes.size(), kMaxWorkloadNames, "names in a workload", map.path());
  std::vector<Values> crossed(1);
  for (const Field& axis : axes) {
    std::vector<Value> values =
        is_listed && axis.is_scalar() ? std::vector{ReadListedValue(axis)} : ReadValueList(axis);
    std::set<Value> seen;
    std::erase_if(values, [&](const Value& value) { return !seen.insert(value).second; });
    job_checks::RequireAtMost(job.workloads().size() + crossed.size() * values.size(),
                              kMaxWorkloads, "workloads", axis.path());
    job_checks::RequireName(axis.key(), axis.path());
    for (const Value& value : values) job_checks::RequirePassable(value, axis.path());
    std::vector<Values> wider;
    for (const Values& workload : crossed) {
      for (const Value& value : values) wider.emplace_back(workload)[axis.key()] = value;
    }
    crossed = std::move(wider);
  }
  for (const Values& workload : crossed) {
    if (is_listed) map.StandFor(job_checks::ItemField("workloads", job.workloads().size()));
    *job.add_workloads()->mutable_values() = ToProto(workload);
  }
}

void ReadBaseline(const Field& section, v1::Job& job) {
  ValueMap& baseline = *job.mutable_baseline();
  for (const Field& entry : section.Entries()) {
    const Value given = ReadListedValue(entry);
    const auto parameter = std::ranges::find(job.parameters(), entry.key(), &v1::Parameter::name);
    baseline[entry.key()] =
        ToProto(parameter == job.parameters().end() ? given : AmongValues(given, *parameter));
  }
  if (baseline.empty()) return;
  for (const v1::Parameter& parameter : job.parameters()) {
    if (parameter.values().size() == 1) baseline.insert({parameter.name(), parameter.values(0)});
  }
}

void ReadWinner(const Field& field, v1::Job& job) {
  if (field.is_map()) {
    field.RequireSection("winner");
    job.set_winner(v1::WINNER_AT_MOST);
    job.set_at_most(field.Get("at_most").AsInt32());
    return;
  }
  job.set_winner(field.AsEnum<v1::Winner>());
  if (job.winner() == v1::WINNER_AT_MOST) field.Refuse("say how many, as in {at_most: 4}");
}

}  // namespace

Value AmongValues(const Value& given, const v1::Parameter& parameter) {
  std::optional<Value> alike;
  for (const v1::Value& listed : parameter.values()) {
    Value value = FromProto(listed);
    if (value == given) return value;
    const bool is_same_number =
        AsNumber(given) && AsNumber(given) == AsNumber(value) && given.index() != value.index();
    if (!alike && (is_same_number || ToText(value) == ToText(given))) alike = std::move(value);
  }
  return alike.value_or(given);
}

std::vector<Value> ReadValueList(const Field& field) {
  if (field.is_map() || field.is_null()) field.RefuseAsNot("a list of values");
  std::vector<Value> values = field.is_list() ? ValuesOfList(field) : ValuesOfScalar(field);
  if (values.empty()) field.Refuse("it has no values");
  if (values.size() > kMaxParameterValues) {
    field.Refuse(fmt::format("too many values: {}, and the limit is {}", values.size(),
                             kMaxParameterValues));
  }
  return values;
}

void ReadSpaceSections(const Field& root, v1::Job& job) {
  if (const auto field = root.Find("parameters")) ReadAxes(*field, *job.mutable_parameters());
  if (const auto field = root.Find("specialize")) ReadAxes(*field, *job.mutable_specialize());
  const std::optional<Field> workloads = root.Find("workloads");
  const bool are_crossed = workloads && !workloads->is_list();
  if (are_crossed) {
    AddCrossedWorkloads(*workloads, /*is_listed=*/false, job);
  } else if (workloads) {
    for (const Field& item : workloads->Items(kMaxWorkloads)) {
      AddCrossedWorkloads(item, /*is_listed=*/true, job);
    }
  }
  if (const auto field = root.Find("let")) {
    for (const Field& entry : field->Entries()) {
      v1::Definition& definition = *job.add_let();
      definition.set_name(entry.key());
      definition.set_expression(entry.AsExpression());
    }
  }
  if (const auto field = root.Find("constraints")) {
    for (const Field& item : field->Items()) {
      // As an expression, a list would be true whatever it holds.
      if (item.is_list()) item.RefuseAsNot("one expression");
      job.add_constraints(item.AsExpression());
    }
  }
  if (const auto field = root.Find("baseline")) ReadBaseline(*field, job);
  if (const auto field = root.Find("winner")) ReadWinner(*field, job);
  if (const auto field = root.Find("weights")) {
    for (const double weight : ReadWeights(*field, are_crossed, job)) job.add_weights(weight);
  }
}

}  // namespace tunefleet::formats
