#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/formats/scalars.h"
#include "client/formats/sections.h"
#include "core/job/by_value.h"
#include "core/job/flat_arguments.h"
#include "core/job/limits.h"

namespace tunefleet::formats {
namespace {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

// The items of `x, min(y, 4)`. Nothing if it closes a bracket that it did not open.
std::optional<std::vector<std::string>> SplitAtCommas(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    if (c == '(' || c == '[') ++depth;
    if ((c == ')' || c == ']') && --depth < 0) return std::nullopt;
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  return items;
}

// A list, one expression, or a tuple as in Python.
void ReadExtents(const Field& field, Strings& extents) {
  if (!field.is_scalar()) {
    for (const Field& item : field.Items()) extents.Add(item.AsExpression());
    return;
  }
  const std::string text = field.AsExpression();
  const std::string_view inner = std::string_view(text).substr(1, text.size() - 2);
  const bool is_enclosed = (text.starts_with('(') && text.ends_with(')')) ||
                           (text.starts_with('[') && text.ends_with(']'));
  std::optional<std::vector<std::string>> items;
  if (is_enclosed) items = SplitAtCommas(inner);
  if (!items) items = SplitAtCommas(text);
  for (const std::string& item : items.value_or(std::vector{text})) extents.Add()->assign(item);
}

void ReadArgumentNames(const Field& field, Strings& names) {
  for (const Field& item : field.Items()) names.Add(item.AsText());
  if (names.empty()) field.Refuse("the list is empty; leave it out to pass every argument");
}

void ReadLaunch(const Field& section, v1::Launch& launch) {
  section.RequireSection("launch");
  if (const auto field = section.Find("block")) ReadExtents(*field, *launch.mutable_block());
  if (const auto field = section.Find("threads")) ReadExtents(*field, *launch.mutable_threads());
  if (const auto field = section.Find("grid")) ReadExtents(*field, *launch.mutable_grid());
  if (const auto field = section.Find("shared_bytes")) {
    launch.set_shared_bytes(field->AsExpression());
  }
  if (const auto field = section.Find("cluster")) ReadExtents(*field, *launch.mutable_cluster());
  if (const auto field = section.Find("cooperative")) launch.set_cooperative(field->AsBool());
}

void ReadRandomFill(const Field& section, v1::RandomFill& fill) {
  section.RequireSection("fill");
  if (const auto range = section.Find("random")) {
    const std::vector<Field> ends = range->Items();
    if (ends.size() == 2) {
      fill.set_low(ends[0].AsExpression());
      fill.set_high(ends[1].AsExpression());
    } else if (!range->is_scalar() || range->AsValue() != Value(true)) {
      range->Refuse("expected [low, high]");
    }
  }
  if (const auto field = section.Find("sorted")) fill.set_sorted(field->AsBool());
  if (const auto field = section.Find("seed")) fill.set_seed(field->AsSeed());
}

void ReadFill(const Field& field, v1::Argument& argument) {
  if (field.is_list()) {
    field.RefuseAsNot("`random`, {random: [low, high]}, a number or an expression of i");
  }
  if (field.is_map()) {
    ReadRandomFill(field, *argument.mutable_fill_random());
  } else if (field.AsWord() == "random") {
    argument.mutable_fill_random();
  } else {
    argument.set_fill_expression(field.AsExpression());
  }
}

bool DefinesName(const v1::Job& job, const std::string& name) {
  return std::ranges::count(job.parameters(), name, &v1::Parameter::name) > 0 ||
         std::ranges::count(job.specialize(), name, &v1::Parameter::name) > 0 ||
         std::ranges::count(job.let(), name, &v1::Definition::name) > 0 ||
         (!job.workloads().empty() && job.workloads(0).values().contains(name));
}

void ReadNumbers(const Field& field, Strings& numbers) {
  for (const Field& item : field.Items(kMaxValueBytes)) {
    item.is_list() ? ReadNumbers(item, numbers) : numbers.Add(item.AsExpression());
    if (std::cmp_greater(numbers.size(), kMaxValueBytes)) field.Refuse("it has too many numbers");
  }
}

// Last of an argument's keys. Beside those of a buffer or a struct, `null` is no value at all.
void ReadValue(const Field& item, const v1::Job& job, v1::Argument& argument) {
  const std::vector<Field> entries = item.Entries();
  const auto field = std::ranges::find(entries, "value", &Field::key);
  if (field == entries.end() || field->is_blank()) return;
  const std::string word = field->is_plain() ? field->AsText() : "";
  if (field->is_null() || ((word == "None" || word == "nullptr") && !DefinesName(job, word))) {
    argument.set_null_pointer(!IsBuffer(argument) && argument.fields().empty());
    return;
  }
  if (field->is_list()) ReadNumbers(*field, *argument.mutable_values());
  if (argument.values().size() > 2) return;
  // A complex number stays one expression, as in stored jobs.
  argument.set_value(field->is_list() ? fmt::format("[{}]", fmt::join(argument.values(), ", "))
                                      : field->AsExpression());
  argument.clear_values();
}

std::string ReadSwizzle(const Field& field) {
  const std::string word = field.is_scalar() ? field.AsWord() : "";
  if (word == "none") return "0";
  const bool has_unit = word == "32b" || word == "64b" || word == "128b";
  return has_unit ? word.substr(0, word.size() - 1) : field.AsExpression();
}

v1::Argument ReadArgument(const Field& item, const v1::Job& job) {
  item.RequireSection("argument");
  v1::Argument argument;
  argument.set_name(item.Get("name").AsText());
  if (const auto field = item.Find("type")) argument.set_type(ReadTypeName(*field, job));
  if (const auto field = item.Find("size")) {
    if (field->is_list()) field->RefuseAsNot("a number of elements, such as n * m");
    argument.set_size(field->AsExpression());
  }
  if (const auto field = item.Find("file")) argument.set_file(field->AsText());
  if (const auto field = item.Find("same_as")) argument.set_same_as(field->AsText());
  if (const auto field = item.Find("offset")) argument.set_offset(field->AsExpression());
  if (const auto field = item.Find("passed")) argument.set_not_passed(!field->AsBool());
  if (const auto field = item.Find("access")) argument.set_access(field->AsEnum<v1::Access>());
  if (const auto field = item.Find("fill")) ReadFill(*field, argument);
  if (const auto field = item.Find("symbol")) argument.set_symbol(field->AsText());
  if (const auto field = item.Find("memory")) argument.set_memory(field->AsEnum<v1::Memory>());
  if (const auto field = item.Find("shape")) ReadExtents(*field, *argument.mutable_shape());
  if (const auto field = item.Find("compare")) argument.set_compare(field->AsEnum<v1::Compare>());
  if (const auto field = item.Find("rtol")) argument.set_rtol(field->AsDouble());
  if (const auto field = item.Find("atol")) argument.set_atol(field->AsDouble());
  if (const auto field = item.Find("box")) ReadExtents(*field, *argument.mutable_box());
  if (const auto field = item.Find("strides")) ReadExtents(*field, *argument.mutable_strides());
  if (const auto field = item.Find("swizzle")) argument.set_swizzle(ReadSwizzle(*field));
  if (const auto field = item.Find("fields")) {
    if (!field->is_list()) field->RefuseAsNot("a list, with \"- \" before each field");
    for (const Field& inner : field->Items()) *argument.add_fields() = ReadArgument(inner, job);
    if (argument.fields().empty()) argument.set_align("1");
  }
  if (const auto field = item.Find("align")) argument.set_align(field->AsExpression());
  ReadValue(item, job, argument);
  return argument;
}

// For a step or a reference.
void ReadLaunchAndArguments(const Field& section, auto& call) {
  if (const auto field = section.Find("launch")) ReadLaunch(*field, *call.mutable_launch());
  if (const auto field = section.Find("arguments")) {
    ReadArgumentNames(*field, *call.mutable_arguments());
  }
}

void ReadVerify(const Field& section, v1::Verify& verify) {
  if (section.is_scalar()) {
    verify.set_disabled(!section.AsBool());
    return;
  }
  section.RequireSection("verify");
  if (const auto field = section.Find("reference")) {
    field->RequireSection("reference");
    ReadLaunchAndArguments(*field, *verify.mutable_reference());
  }
  if (const auto field = section.Find("expected")) {
    for (const Field& entry : field->Entries()) {
      (*verify.mutable_expected())[WithoutDotSlash(entry.key())] = entry.AsText();
    }
  }
  if (const auto field = section.Find("rtol")) verify.set_rtol(field->AsDouble());
  if (const auto field = section.Find("atol")) verify.set_atol(field->AsDouble());
}

}  // namespace

std::string ReadTypeName(const Field& field, const v1::Job& job) {
  const std::string name = field.AsText();
  const std::string lower = LowerCase(name);
  return ValueTypeNamed(lower) && !DefinesName(job, name) ? lower : name;
}

void ReadRunSections(const Field& root, v1::Job& job) {
  if (const auto field = root.Find("launch")) ReadLaunch(*field, *job.mutable_launch());
  if (const auto field = root.Find("arguments")) {
    if (!field->is_list()) field->RefuseAsNot("a list, with \"- \" before each argument");
    for (const Field& item : field->Items()) *job.add_arguments() = ReadArgument(item, job);
  }
  if (const auto steps = root.Find("steps")) {
    for (const Field& item : steps->Items()) {
      item.RequireSection("step");
      v1::Step& step = *job.add_steps();
      if (const auto field = item.Find("entry")) step.set_entry(field->AsText());
      ReadLaunchAndArguments(item, step);
    }
  }
  if (const auto field = root.Find("verify")) ReadVerify(*field, *job.mutable_verify());
  if (const auto field = root.Find("environment")) {
    for (const Field& entry : field->Entries()) {
      (*job.mutable_environment())[entry.key()] = entry.AsText();
    }
  }
}

}  // namespace tunefleet::formats
