#include "client/display/json.h"

#include <nlohmann/json.hpp>
#include <variant>

#include "client/display/phrases.h"

namespace tunefleet::client {

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

// Escaping all but ASCII keeps C1 control characters from a terminal.
Json::Json(const std::string& text)
    : text_(nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {}

Json Json::Of(const Value& value) {
  return std::visit([](const auto& scalar) { return Json(scalar); }, value);
}

Json Json::Of(const Values& values, std::span<const std::string> order) {
  Json object = Object();
  for (const auto* entry : InOrder(values, order)) object.Set(entry->first, Of(entry->second));
  return object;
}

Json& Json::Set(const std::string& name, const Json& value) {
  return Append(Json(name).text_ + ": " + value.text_);
}

Json& Json::Add(const Json& item) { return Append(item.text_); }

Json Json::Verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json& Json::Append(std::string_view element) {
  const char closer = text_.back();
  text_.pop_back();
  if (text_.size() > 1) text_ += ", ";
  text_ += element;
  text_ += closer;
  return *this;
}

}  // namespace tunefleet::client
