#include "core/job/by_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/job/data_files.h"

namespace tunefleet {
namespace {

struct GivenNumber {
  Value value;
  const Formula* formula;
};

std::optional<ElementType> LaneTypeNamed(std::string_view name) {
  if (name == "longlong") return ElementType::kInt64;
  if (name == "ulonglong") return ElementType::kUint64;
  const bool has_times = name.ends_with('x');
  if (has_times) name.remove_suffix(1);
  const std::optional<ElementType> type = ElementTypeNamed(name);
  if (!type || IsComplex(*type)) return std::nullopt;
  // "int82" is no vector, but "__nv_bfloat162" is.
  const bool is_ambiguous = std::isdigit(static_cast<unsigned char>(name.back())) != 0;
  return has_times || !is_ambiguous || type == ElementType::kBfloat16 ? type : std::nullopt;
}

std::vector<GivenNumber> NumbersOf(std::span<const Formula> values, const Bindings& bindings) {
  std::vector<GivenNumber> numbers;
  for (const Formula& formula : values) {
    const Scope::Binding result = bindings.ValueOrListOf(formula);
    if (const auto* single = std::get_if<Value>(&result)) {
      numbers.push_back({*single, &formula});
      continue;
    }
    for (const Value& item : std::get<std::vector<Value>>(result)) {
      numbers.push_back({item, &formula});
    }
  }
  return numbers;
}

void StoreNumber(ElementType type, const GivenNumber& given, std::byte* element) {
  const Expression& expression = given.formula->expression();
  bool fits = false;
  if (IsInteger(type)) {
    const std::int64_t integer = WholeNumberOf(given.value, expression);
    fits = HoldsInteger(type, integer);
    StoreInteger(type, integer, element);
  } else {
    const std::optional<double> number = AsNumber(given.value);
    if (!number) throw expression.ErrorFor("expected a number, not a string");
    const auto* integer = std::get_if<std::int64_t>(&given.value);
    integer != nullptr ? StoreInteger(type, *integer, element) : StoreFloat(type, *number, element);
    fits = std::isfinite(*number) ? HoldsFloat(type, *number)
                                  : !std::isfinite(LoadFloat(type, element));
  }
  if (fits) return;
  throw expression.ErrorFor(fmt::format("{} does not fit {}", ToText(given.value), NameOf(type)));
}

// A complex number is a vector of two.
std::uint64_t VectorAlignment(ElementType part, std::size_t lanes, const Language& language) {
  if (lanes == 3) return BytesOf(part);
  return std::max(BytesOf(part), std::min(BytesFor(part, lanes), language.most_vector_alignment));
}

std::uint64_t RoundedUp(std::uint64_t bytes, std::uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace

std::optional<ValueType> ValueTypeNamed(std::string_view name) {
  if (const std::optional<ElementType> type = ElementTypeNamed(name)) return ValueType{*type};
  if (name == "dim3") return ValueType{ElementType::kUint32, 3, /*is_dim3=*/true};
  for (const std::size_t lanes : {1, 2, 3, 4, 8, 16}) {
    const std::string ending = std::to_string(lanes);
    if (!name.ends_with(ending)) continue;
    const auto type = LaneTypeNamed(name.substr(0, name.size() - ending.size()));
    if (type) return ValueType{*type, lanes};
  }
  return std::nullopt;
}

void ResolveValue(const std::string& type, std::span<const Formula> values,
                  const Bindings& bindings, const Language& language, const std::string& field,
                  ResolvedArgument& resolved) {
  const std::string name = ExpandTypeName(type, bindings);
  const std::optional<ValueType> named = ValueTypeNamed(name);
  if (!named) RefuseUnknownType(name, ElementTypeNames(), field + ".type");
  const ElementType part = PartTypeOf(named->element);
  const std::size_t parts = IsComplex(named->element) ? 2 : 1;
  const std::size_t lanes = named->lanes * parts;
  const std::size_t padded_lanes = lanes == 3 && language.pads_vectors_of_three ? 4 : lanes;

  std::vector<GivenNumber> numbers = NumbersOf(values, bindings);
  if (!numbers.empty() && numbers.size() < lanes && (named->is_dim3 || parts == 2)) {
    numbers.resize(lanes, {std::int64_t{named->is_dim3 ? 1 : 0}, &values.front()});
  }
  if (numbers.empty() || numbers.size() % lanes != 0) {
    throw BadInput(
        fmt::format("argument \"{}\": its value has {} number{}, but a {} has {}", resolved.name,
                    numbers.size(), numbers.size() == 1 ? "" : "s", name, lanes),
        field + ".value");
  }
  ScalarContents bytes(numbers.size() / lanes * padded_lanes * BytesOf(part));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    StoreNumber(part, numbers[i], &bytes[(i / lanes * padded_lanes + i % lanes) * BytesOf(part)]);
  }
  resolved.type = named->element;
  resolved.count = bytes.size() / BytesOf(resolved.type);
  resolved.form = resolved.count == 1 ? ValueForm::kNumber : ValueForm::kNumbers;
  resolved.alignment = VectorAlignment(part, padded_lanes, language);
  if (IsPacked(part)) {
    ScalarContents packed(resolved.bytes());
    Pack(bytes, packed);
    bytes = std::move(packed);
  }
  resolved.contents = std::move(bytes);
}

void ResolveNullPointer(ResolvedArgument& resolved) {
  resolved.form = ValueForm::kNullPointer;
  resolved.type = ElementType::kUint64;
  resolved.contents = ScalarContents(kPointerBytes);
}

void LayOutStruct(std::size_t position, std::span<const std::size_t> fields,
                  std::vector<ResolvedArgument>& arguments) {
  ResolvedArgument& whole = arguments[position];
  ScalarContents bytes;
  for (const std::size_t index : fields) {
    const ResolvedArgument& field = arguments[index];
    whole.alignment = std::max(whole.alignment, field.alignment);
    const std::uint64_t offset = RoundedUp(bytes.size(), field.alignment);
    whole.fields.push_back({.position = index, .offset_bytes = offset});
    bytes.resize(offset + field.passed_bytes());
    if (const auto* value = std::get_if<ScalarContents>(&field.contents)) {
      std::ranges::copy(*value, &bytes[offset]);
    }
  }
  bytes.resize(RoundedUp(std::max<std::size_t>(bytes.size(), 1), whole.alignment));
  whole.form = ValueForm::kStruct;
  whole.type = ElementType::kUint8;
  whole.count = bytes.size();
  whole.contents = std::move(bytes);
}

}  // namespace tunefleet
