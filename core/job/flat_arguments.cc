#include "core/job/flat_arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/job/checks.h"
#include "core/job/limits.h"

namespace tunefleet {

void FlatArgument::Refuse(std::string_view cause, std::string_view key) const {
  throw BadInput(fmt::format("argument \"{}\": {}", name, cause),
                 key.empty() ? field : fmt::format("{}.{}", field, key));
}

std::vector<FlatArgument> FlattenArguments(const v1::Job& job) {
  job_checks::RequireAtMost(job.arguments().size(), kMaxListItems, "arguments", "arguments");
  std::vector<FlatArgument> flat;
  for (const v1::Argument& argument : job.arguments()) {
    flat.push_back({.given = &argument,
                    .name = argument.name(),
                    .field = job_checks::ItemField("arguments", flat.size())});
  }
  std::map<std::string_view, int> uses;
  for (std::size_t parent = 0; parent < flat.size(); ++parent) {
    ++uses[flat[parent].given->name()];
    for (const v1::Argument& given : flat[parent].given->fields()) {
      FlatArgument member = {.given = &given,
                             .name = flat[parent].name + '.' + given.name(),
                             .field = job_checks::ItemField(flat[parent].field + ".fields",
                                                            flat[parent].fields.size()),
                             .parent = parent};
      job_checks::RequireAtMost(member.name.size(), kMaxNameBytes,
                                "bytes in the names of a field and its structs", member.field);
      job_checks::RequireAtMost(flat.size() + 1, kMaxListItems, "arguments and fields",
                                member.field);
      flat[parent].fields.push_back(flat.size());
      flat.push_back(std::move(member));
    }
  }
  for (FlatArgument& each : flat) {
    each.short_name = uses[each.given->name()] == 1 ? each.given->name() : each.name;
  }
  return flat;
}

std::size_t FindArgument(const std::vector<FlatArgument>& arguments, const std::string& name,
                         const std::string& field, std::optional<std::size_t> scope) {
  for (; scope; scope = arguments[*scope].parent) {
    const auto found =
        std::ranges::find(arguments, arguments[*scope].name + '.' + name, &FlatArgument::name);
    // A field may have the name of the argument whose memory it shares.
    if (found != arguments.end() && found->given->same_as() != name) {
      return found - arguments.begin();
    }
  }
  std::vector<std::string> known;
  for (const FlatArgument& argument : arguments) {
    if (argument.IsCalled(name)) return known.size();
    known.push_back(argument.name);
  }
  for (const FlatArgument& argument : arguments) {
    if (argument.given->name() != name) continue;
    throw BadInput(fmt::format("several fields are called {}; name its struct too, as in {}",
                               job_checks::Quoted(name), job_checks::Quoted(argument.name)),
                   field);
  }
  job_checks::RefuseUnknown("argument", name, known, field);
}

std::vector<std::size_t> PartsOf(const std::vector<FlatArgument>& arguments, std::size_t position) {
  std::vector<std::size_t> parts = {position};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::vector<std::size_t>& fields = arguments[parts[i]].fields;
    parts.insert(parts.end(), fields.begin(), fields.end());
  }
  return parts;
}

bool IsBuffer(const v1::Argument& argument) {
  return !argument.size().empty() || !argument.file().empty() || !argument.same_as().empty() ||
         (argument.memory() == v1::MEMORY_TENSOR_MAP && !argument.shape().empty());
}

bool HasValue(const v1::Argument& argument) {
  return !argument.value().empty() || !argument.values().empty() || argument.null_pointer();
}

bool IsStruct(const v1::Argument& argument) {
  return !argument.fields().empty() || (!argument.align().empty() && argument.type().empty() &&
                                        !IsBuffer(argument) && !HasValue(argument));
}

}  // namespace tunefleet
