#include "core/expr/operand.h"

#include <string>

namespace tunefleet {

Operand Operand::Of(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return Integer(*integer);
  if (const auto* truth = std::get_if<bool>(&value)) return Bool(*truth);
  if (const auto* real = std::get_if<double>(&value)) return Float(*real);
  return Text(std::get<std::string>(value));
}

bool Operand::TruthOfOther() const {
  switch (kind_) {
    case Kind::kFloat:
      return number() != 0;
    case Kind::kRange:
      return items()[2].integer() != 0;
    case Kind::kLength:
      return integer() != 0;
    default:
      return has_value() && size_ != 0;
  }
}

std::string_view Operand::type_name() const {
  switch (kind_) {
    case Kind::kBool:
      return "bool";
    case Kind::kInteger:
      return "int";
    case Kind::kFloat:
      return "float";
    case Kind::kString:
      return "str";
    case Kind::kList:
      return "list";
    case Kind::kTuple:
      return "tuple";
    case Kind::kRange:
      return "range";
    case Kind::kLength:
      return "file";
    default:
      return "nothing";
  }
}

}  // namespace tunefleet
