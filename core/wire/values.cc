#include "core/wire/values.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet {

Value FromProto(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kBoolValue:
      return value.bool_value();
    case v1::Value::kIntValue:
      return value.int_value();
    case v1::Value::kFloatValue:
      if (!std::isfinite(value.float_value())) throw BadInput("a float must be finite");
      return value.float_value();
    case v1::Value::kStringValue:
      if (!IsCleanText(value.string_value())) throw BadInput("a string must not hold NUL");
      return value.string_value();
    case v1::Value::KIND_NOT_SET:
      break;
  }
  throw BadInput("a value is empty: set bool_value, int_value, float_value or string_value");
}

Values FromProto(const ValueMap& values) {
  Values converted;
  for (const auto& [name, value] : values) {
    try {
      converted.emplace(name, FromProto(value));
    } catch (const Error& error) {
      throw BadInput("\"" + CleanText(name, 100) + "\": " + error.what());
    }
  }
  return converted;
}

v1::Value ToProto(const Value& value) {
  v1::Value converted;
  if (const auto* flag = std::get_if<bool>(&value)) {
    converted.set_bool_value(*flag);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    converted.set_int_value(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    converted.set_float_value(*real);
  } else {
    converted.set_string_value(std::get<std::string>(value));
  }
  return converted;
}

ValueMap ToProto(const Values& values) {
  ValueMap converted;
  for (const auto& [name, value] : values) converted[name] = ToProto(value);
  return converted;
}

}  // namespace tunefleet
