#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/value.h"

namespace tunefleet {

// A value as an expression computes with it. It fits two registers and owns nothing: a string or a
// list is a view of memory that somebody else keeps alive.
class Operand {
 public:
  enum class Kind : std::uint8_t {
    kBool,
    kInteger,
    kFloat,
    kString,
    kList,
    kTuple,
    kRange,           // Its items are three integers: the start, the step and the length.
    kLength,          // Something of which only len() is known: a data file.
    kDivisionByZero,  // No value: computing it divided by zero, and so does reading it.
    kFailure,         // No value: computing it failed, and so does reading it. text() says why.
  };

  Operand() = default;

  static Operand Bool(bool truth) { return {Kind::kBool, 0, {.integer = truth ? 1 : 0}}; }
  static Operand Integer(std::int64_t number) { return {Kind::kInteger, 0, {.integer = number}}; }
  static Operand Float(double number) { return {Kind::kFloat, 0, {.real = number}}; }
  static Operand Length(std::int64_t length) { return {Kind::kLength, 0, {.integer = length}}; }
  static Operand DivisionByZero() { return {Kind::kDivisionByZero, 0, {.integer = 0}}; }
  static Operand Text(std::string_view text, Kind kind = Kind::kString) {
    return {kind, static_cast<std::uint32_t>(text.size()), {.text = text.data()}};
  }
  static Operand Items(std::span<const Operand> items, Kind kind = Kind::kList) {
    return {kind, static_cast<std::uint32_t>(items.size()), {.items = items.data()}};
  }

  // A view of `value`, which must outlive it if it is a string.
  static Operand Of(const Value& value);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_integer() const { return kind_ <= Kind::kInteger; }  // Booleans too.
  [[nodiscard]] bool is_number() const { return kind_ <= Kind::kFloat; }
  [[nodiscard]] bool has_value() const { return kind_ < Kind::kDivisionByZero; }

  // Each is valid for its own kinds only.
  [[nodiscard]] std::int64_t integer() const { return payload_.integer; }
  [[nodiscard]] double number() const {
    return kind_ == Kind::kFloat ? payload_.real : static_cast<double>(payload_.integer);
  }
  [[nodiscard]] std::string_view text() const { return {payload_.text, size_}; }
  [[nodiscard]] std::span<const Operand> items() const { return {payload_.items, size_}; }

  // Python's bool() of it. False if it has no value.
  [[nodiscard]] bool truth() const { return is_integer() ? integer() != 0 : TruthOfOther(); }

  // Python's name for its type, for messages.
  [[nodiscard]] std::string_view type_name() const;

 private:
  union Payload {
    std::int64_t integer;
    double real;
    const char* text;
    const Operand* items;
  };

  Operand(Kind kind, std::uint32_t size, Payload payload)
      : kind_(kind), size_(size), payload_(payload) {}

  [[nodiscard]] bool TruthOfOther() const;

  Kind kind_ = Kind::kInteger;
  std::uint32_t size_ = 0;
  Payload payload_ = {.integer = 0};
};

}  // namespace tunefleet
