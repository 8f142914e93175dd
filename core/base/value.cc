#include "core/base/value.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace tunefleet {
namespace {

template <typename Number>
std::optional<Number> ParseWhole(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

Value ValueFromJson(const std::string& name, const nlohmann::json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  const bool too_large = json.is_number_unsigned() &&
                         json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (json.is_number_integer() && !too_large) return json.get<std::int64_t>();
  throw BadInput(
      fmt::format("\"{}\" is not a boolean, a 64-bit integer, a float or a string", name));
}

}  // namespace

std::optional<double> AsNumber(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1.0 : 0.0;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

std::string ToText(const Value& value) {
  std::string text = std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
  if (std::holds_alternative<double>(value) && text.find_first_of(".en") == std::string::npos) {
    text += ".0";
  }
  return text;
}

std::string ToText(const Values& values) {
  std::string text;
  for (const auto& [name, value] : values) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, ToText(value));
  }
  return text;
}

Value ValueFromText(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  if (const auto integer = ParseWhole<std::int64_t>(text)) return *integer;
  if (const auto real = ParseWhole<double>(text); real && std::isfinite(*real)) return *real;
  return std::string(text);
}

std::string ToJsonText(const Values& values) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& entry : values) {
    std::visit([&](const auto& held) { json[entry.first] = held; }, entry.second);
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Values ValuesFromJsonText(std::string_view json) {
  const auto parsed = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_object()) throw BadInput("named values must be a JSON object");
  Values values;
  for (const auto& [name, value] : parsed.items()) values.emplace(name, ValueFromJson(name, value));
  return values;
}

}  // namespace tunefleet
