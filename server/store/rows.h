#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::server {

// Marks a parameter as `bytea`.
struct Bytes {
  std::string_view data;
};

// A statement's parameter, in PostgreSQL's text form. Values never become part of a statement.
class Param {
 public:
  // NOLINTBEGIN(*-explicit-*): call sites list plain values.
  Param(std::nullopt_t /*null*/) {}
  Param(std::string text);  // Throws Error if it holds NUL.
  Param(const char* text) : text_(text) {}
  Param(bool flag) : text_(flag ? "t" : "f") {}
  Param(std::integral auto number) : text_(std::to_string(number)) {}
  Param(double number);
  Param(Bytes bytes);
  Param(std::chrono::nanoseconds interval);
  Param(std::chrono::system_clock::time_point time);

  template <typename T>
  Param(const std::optional<T>& value) : text_(value ? Param(*value).text_ : std::nullopt) {}

  template <typename T>
  Param(const std::vector<T>& elements) : text_("{") {
    for (const T& element : elements) AppendElement(Param(element));
    *text_ += '}';
  }
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] const std::optional<std::string>& text() const { return text_; }

 private:
  void AppendElement(const Param& element);

  std::optional<std::string> text_;
};

using Params = std::vector<Param>;

// One row of a result. A getter throws Error for a column that is missing or null.
class Row {
 public:
  Row(std::shared_ptr<const std::vector<std::string>> columns,
      std::vector<std::optional<std::string>> fields)
      : columns_(std::move(columns)), fields_(std::move(fields)) {}

  [[nodiscard]] bool Has(std::string_view column) const { return Field(column).has_value(); }

  [[nodiscard]] const std::string& Text(std::string_view column) const;
  [[nodiscard]] std::int64_t Int(std::string_view column) const;
  [[nodiscard]] int SmallInt(std::string_view column) const {
    return static_cast<int>(Int(column));
  }
  [[nodiscard]] double Double(std::string_view column) const;
  [[nodiscard]] bool Bool(std::string_view column) const { return Text(column) == "t"; }
  [[nodiscard]] std::string Binary(std::string_view column) const;
  [[nodiscard]] std::chrono::system_clock::time_point Time(std::string_view column) const;
  [[nodiscard]] std::vector<std::string> Texts(std::string_view column) const;
  [[nodiscard]] std::vector<std::int64_t> Ints(std::string_view column) const;

 private:
  [[nodiscard]] const std::optional<std::string>& Field(std::string_view column) const;

  std::shared_ptr<const std::vector<std::string>> columns_;
  std::vector<std::optional<std::string>> fields_;
};

using Rows = std::vector<Row>;

}  // namespace tunefleet::server
