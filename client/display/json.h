#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/value.h"

namespace tunefleet::client {

// A JSON value on its way out. It is held as text, so members keep their order, counts may have
// any number of digits, and a long list costs no more than its bytes.
class Json {
 public:
  Json() = default;  // null.

  // NOLINTBEGIN(google-explicit-constructor): scalars are written where a Json is wanted.
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  Json(double value);  // null unless it is finite.
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] static Json Object() { return Verbatim("{}"); }
  [[nodiscard]] static Json List() { return Verbatim("[]"); }
  [[nodiscard]] static Json Digits(std::string digits) { return Verbatim(std::move(digits)); }
  [[nodiscard]] static Json Of(const Value& value);

  // An object with the names in `order` first, and the rest sorted.
  [[nodiscard]] static Json Of(const Values& values, std::span<const std::string> order = {});

  template <typename Range>
  [[nodiscard]] static Json ListOf(const Range& items) {
    Json list = List();
    for (const auto& item : items) list.Add(item);
    return list;
  }

  Json& Set(const std::string& name, const Json& value);  // Of an object, once for each name.
  Json& Add(const Json& item);                            // Of a list.

  // On one line, and all in ASCII.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static Json Verbatim(std::string text);
  Json& Append(std::string_view element);

  std::string text_ = "null";
};

}  // namespace tunefleet::client
