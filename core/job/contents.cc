#include "core/job/contents.h"

#include <fmt/core.h>

#include <cmath>

#include "core/identity/record_digest.h"

namespace tunefleet {
namespace {

constexpr std::int64_t kDefaultIntegerBound = 100;

// Below 1 it has only 0 and 0.5.
constexpr double kDefaultFloat4Bound = 7;

std::uint64_t SeedFromName(const std::string& name) {
  constexpr int kHexDigitsIn64Bits = 16;
  return std::stoull(Sha256Hex(name).substr(0, kHexDigitsIn64Bits), nullptr, 16);
}

void AddValueRecord(const Value& value, RecordDigest& digest) {
  digest.Add(std::holds_alternative<std::string>(value) ? "string" : "number", ToText(value));
}

void AddComputedRecords(const ComputedContents& computed, RecordDigest& digest) {
  digest.Add("fill", computed.expression.text());
  for (const std::string& name : computed.constants.Names()) {
    digest.Add("name", name);
    const Scope::Binding* binding = computed.constants.Find(name);
    if (const auto* value = std::get_if<Value>(binding)) {
      AddValueRecord(*value, digest);
    } else if (const auto* items = std::get_if<std::vector<Value>>(binding)) {
      digest.Add("list", items->size());
      for (const Value& item : *items) AddValueRecord(item, digest);
    } else {
      digest.Add("length", std::get<Scope::Length>(*binding).count);
    }
  }
}

}  // namespace

RandomContents ResolveRandom(const FlatArgument& argument, ElementType type,
                             const std::optional<Formula>& low, const std::optional<Formula>& high,
                             const Bindings& bindings) {
  const v1::RandomFill& fill = argument.given->fill_random();
  RandomContents random = {.low = 0.0,
                           .high = 1.0,
                           .sorted = fill.sorted(),
                           .seed = fill.has_seed() ? fill.seed() : SeedFromName(argument.name),
                           .usual = !low && !high};
  bool fits = false;
  if (IsInteger(type)) {
    const std::int64_t usual_end = type == ElementType::kBool ? 2 : kDefaultIntegerBound;
    const std::int64_t first = low ? bindings.IntegerOf(*low) : 0;
    const std::int64_t end = high ? bindings.IntegerOf(*high) : usual_end;
    fits = first < end && HoldsInteger(type, first) && HoldsInteger(type, end - 1);
    random.low = first;
    random.high = end;
  } else {
    const double first = low ? bindings.NumberOf(*low) : 0;
    const double usual_end = type == ElementType::kFloat4E2M1 ? kDefaultFloat4Bound : 1;
    const double end = high ? bindings.NumberOf(*high) : usual_end;
    fits = first < end && std::isfinite(end - first) && HoldsFloat(type, first) &&
           HoldsFloat(type, end);
    random.low = first;
    random.high = end;
  }
  if (!fits) {
    throw BadInput(
        fmt::format("the random range [{}, {}) of \"{}\" is empty or does not fit {}",
                    ToText(random.low), ToText(random.high), argument.name, NameOf(type)),
        argument.field + ".fill");
  }
  return random;
}

ComputedContents ResolveComputed(const Expression& fill, const Bindings& bindings) {
  ComputedContents computed = {.expression = fill, .constants = {}};
  for (const std::string& name : fill.names()) {
    if (name == "i") continue;
    const std::optional<Scope::Binding> binding = bindings.Find(name);
    if (!binding) throw fill.ErrorFor(fmt::format("\"{}\" has no value here", name));
    if (const auto* value = std::get_if<Value>(&*binding)) {
      computed.constants.Set(name, *value);
    } else if (const auto* items = std::get_if<std::vector<Value>>(&*binding)) {
      computed.constants.SetList(name, *items);
    } else {
      computed.constants.SetLength(name, std::get<Scope::Length>(*binding).count);
    }
  }
  return computed;
}

std::string ContentsKey(const ResolvedArgument& argument) {
  RecordDigest digest;
  digest.Add("type", NameOf(argument.type));
  digest.Add("count", argument.count);
  if (const auto* bytes = std::get_if<ScalarContents>(&argument.contents)) {
    for (const std::byte byte : *bytes) digest.Add("byte", static_cast<int>(byte));
  } else if (const auto* random = std::get_if<RandomContents>(&argument.contents)) {
    digest.Add(random->sorted ? "sorted" : "random", random->seed);
    AddValueRecord(random->low, digest);
    AddValueRecord(random->high, digest);
  } else if (const auto* computed = std::get_if<ComputedContents>(&argument.contents)) {
    AddComputedRecords(*computed, digest);
  } else if (const auto* file = std::get_if<FileContents>(&argument.contents)) {
    digest.Add("blob", file->digest);
    digest.Add("offset", file->offset_bytes);
    if (file->stored_type) digest.Add("stored", NameOf(*file->stored_type));
  }
  return digest.FinishHex();
}

std::string SignatureKey(const std::vector<ResolvedArgument>& arguments, std::size_t position) {
  const ResolvedArgument& argument = arguments[position];
  std::string key = fmt::format("{} {} {} {} {}", NameOf(argument.type),
                                static_cast<int>(argument.memory), argument.shape.size(),
                                argument.is_scalar() ? static_cast<int>(argument.form) : -1,
                                argument.passed_bytes());
  for (const FieldPlace& field : argument.fields) {
    key += fmt::format(" {}:({})", field.offset_bytes, SignatureKey(arguments, field.position));
  }
  return key;
}

}  // namespace tunefleet
