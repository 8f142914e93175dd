#include "client/starter/types.h"

#include <algorithm>

namespace tunefleet::starter {
namespace {

constexpr int kMostNestedTypes = 8;
constexpr std::int64_t kMostStructBytes = 1 << 20;

// `unsigned long long int` as "unsigned long", and `std::complex<float>` as "complex<float>".
std::string NameOfType(TokenSpan words) {
  if (!std::ranges::all_of(words, IsBuiltInTypeWord)) {
    std::string name;
    for (const Token& word : words) name = word.text == "::" ? "" : name + word.text;
    return name;
  }
  std::string name = "int";
  for (const Token& word : words) {
    const bool is_modifier = word.IsAnyOf({"unsigned", "signed", "int", "complex", "_Complex"});
    if (!is_modifier) name = name == "long" && word.text == "double" ? "long double" : word.text;
  }
  if (Mentions(words, {"complex", "_Complex"})) return name + " complex";
  return Mentions(words, {"unsigned"}) ? "unsigned " + name : name;
}

std::optional<SourceType> VectorNamed(const std::string& name, bool is_opencl) {
  for (const int lanes : {16, 8, 4, 3, 2, 1}) {
    const std::string digits = std::to_string(lanes);
    if (!name.ends_with(digits) || (lanes > 4 && !is_opencl)) continue;
    std::string part = name.substr(0, name.size() - digits.size());
    if (part.ends_with("longlong")) part.resize(part.size() - 4);
    if (const std::optional<ElementType> element = ElementTypeNamed(part)) {
      return SourceType{.element = *element, .lanes = is_opencl && lanes == 3 ? 4 : lanes};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SourceType> TypeTable::Find(TokenSpan type, int depth) const {
  Tokens words(type.begin(), type.end());
  std::erase_if(words, IsQualifier);
  if (words.empty() || depth > kMostNestedTypes) return std::nullopt;
  std::optional<SourceType> found = FindNamed(NameOfType(words), depth);
  if (!found) return std::nullopt;
  found->is_const |= Mentions(type, {"const", "constant", "__constant", "__constant__"});
  if (found->chosen_by.empty()) found->chosen_by = words.back().chosen_by;
  return found;
}

std::optional<SourceType> TypeTable::FindNamed(const std::string& name, int depth) const {
  if (const auto given = specialized_.find(name); given != specialized_.end()) {
    return SourceType{.element = given->second, .name = name};
  }
  if (const auto record = outline_.structs.find(name); record != outline_.structs.end()) {
    return FindStruct(record->second, depth);
  }
  if (const auto alias = outline_.type_aliases.find(name); alias != outline_.type_aliases.end()) {
    if (std::optional<SourceType> type = Find(alias->second.type, depth + 1)) {
      type->stars += alias->second.stars;
      if (!alias->second.value.empty()) type->written_lanes = alias->second.value;
      return type;
    }
  }
  if (const std::optional<SourceType> vector = VectorNamed(name, is_opencl_)) return vector;
  if (name == "ssize_t" || name == "intptr_t") return SourceType{.element = ElementType::kInt64};
  if (const auto element = ElementTypeNamed(name)) return SourceType{.element = *element};
  return std::nullopt;
}

std::optional<SourceType> TypeTable::FindStruct(const std::vector<Variable>& fields,
                                                int depth) const {
  std::optional<SourceType> first;
  bool is_uniform = true;
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
  const auto align = [&bytes](std::int64_t unit) { bytes = (bytes + unit - 1) / unit * unit; };
  for (const Variable& field : fields) {
    const std::optional<SourceType> type = Find(field.type, depth + 1);
    if (!type || field.stars + type->stars > 0) return std::nullopt;
    if (!first) first = type;
    is_uniform &= type->element == first->element && !type->is_opaque;
    std::int64_t size = static_cast<std::int64_t>(BytesOf(type->element)) * type->lanes;
    const std::int64_t unit = size & -size;  // Never less than the compiler's.
    for (const Tokens& extent : field.extents) {
      size *= std::min(IntegerOf(extent).value_or(0), kMostStructBytes);
      if (size <= 0 || size > kMostStructBytes) return std::nullopt;
    }
    align(unit);
    alignment = std::max(alignment, unit);
    bytes += size;
  }
  align(alignment);
  if (!first || bytes > kMostStructBytes) return std::nullopt;
  if (!is_uniform) first = {.element = ElementType::kUint8, .is_opaque = true};
  first->lanes = static_cast<int>(bytes / static_cast<std::int64_t>(BytesOf(first->element)));
  first->is_const = false;
  return first;
}

}  // namespace tunefleet::starter
