#include "core/job/contents.h"

#include <fmt/core.h>

#include <cmath>

#include "core/identity/record_digest.h"

namespace tunefleet {
namespace {

constexpr std::int64_t kDefaultIntegerBound = 100;

void StorePart(ElementType type, const Value& value, const Formula& formula, std::byte* element) {
  const std::optional<double> number = AsNumber(value);
  if (!number) throw formula.expression().ErrorFor("expected a number, not a string");
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    StoreInteger(type, *integer, element);
  } else {
    StoreFloat(type, *number, element);
  }
  if (std::isfinite(*number) && !std::isfinite(LoadFloat(type, element))) {
    throw formula.expression().ErrorFor(
        fmt::format("{} does not fit {}", ToText(value), NameOf(type)));
  }
}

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

ScalarContents ResolveScalar(ElementType type, const Formula& value, const Bindings& bindings) {
  ScalarContents bytes(BytesOf(type));
  if (IsInteger(type)) {
    const std::int64_t integer = bindings.IntegerOf(value);
    if (!HoldsInteger(type, integer)) {
      throw value.expression().ErrorFor(fmt::format("{} does not fit {}", integer, NameOf(type)));
    }
    StoreInteger(type, integer, bytes.data());
    return bytes;
  }
  const ElementType part = PartTypeOf(type);
  const Scope::Binding result = bindings.ValueOrListOf(value);
  if (const auto* single = std::get_if<Value>(&result)) {
    StorePart(part, *single, value, bytes.data());
    return bytes;
  }
  const auto& parts = std::get<std::vector<Value>>(result);
  if (!IsComplex(type) || parts.size() != 2) {
    throw value.expression().ErrorFor("only a complex value is a list: [real, imaginary]");
  }
  StorePart(part, parts[0], value, bytes.data());
  StorePart(part, parts[1], value, &bytes[BytesOf(part)]);
  return bytes;
}

RandomContents ResolveRandom(const v1::Argument& argument, ElementType type,
                             const std::optional<Formula>& low, const std::optional<Formula>& high,
                             const Bindings& bindings, const std::string& field) {
  const v1::RandomFill& fill = argument.fill_random();
  RandomContents random = {.low = 0.0,
                           .high = 1.0,
                           .sorted = fill.sorted(),
                           .seed = fill.has_seed() ? fill.seed() : SeedFromName(argument.name()),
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
    const double end = high ? bindings.NumberOf(*high) : 1;
    const auto holds = [&](double bound) {
      ScalarContents element(BytesOf(type));
      StoreFloat(type, bound, element.data());
      return std::isfinite(LoadFloat(type, element.data()));
    };
    fits = first < end && std::isfinite(end - first) && holds(first) && holds(end);
    random.low = first;
    random.high = end;
  }
  if (!fits) {
    throw BadInput(
        fmt::format("the random range [{}, {}) of \"{}\" is empty or does not fit {}",
                    ToText(random.low), ToText(random.high), argument.name(), NameOf(type)),
        field);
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

}  // namespace tunefleet
