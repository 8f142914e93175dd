#include <fmt/core.h>

#include <array>
#include <cmath>
#include <iterator>

#include "client/lib/c_api/boundary.h"
#include "client/lib/compilation.h"
#include "core/base/error.h"

namespace tunefleet::library {
namespace {

// A fixed buffer, so that it can also say that memory has run out.
thread_local std::array<char, 2048> last_error{};

const Values& ValuesOf(const tunefleet_values* handle) {
  if (handle != nullptr) return *reinterpret_cast<const Values*>(handle);
  const ForkGuard guard;
  static const auto& none = *new Values;
  return none;
}

const Value* FindValue(const tunefleet_values* handle, const char* name) {
  const Values& values = ValuesOf(handle);
  const auto found = values.find(OrEmpty(name));
  return found == values.end() ? nullptr : &found->second;
}

template <typename Make>
int SetValue(tunefleet_values* handle, const char* name, Make make) {
  return Changed(reinterpret_cast<Values*>(handle), [&](Values& values) {
    values.insert_or_assign(RequiredText(name, "the name"), make());
  });
}

}  // namespace

void SetLastError(const char* message) noexcept {
  last_error[std::string_view(message).copy(last_error.data(), last_error.size() - 1)] = '\0';
}

void RefuseNull(const char* what) { throw BadInput(fmt::format("{} is null", what)); }

extern "C" {

const char* tunefleet_version() { return TUNEFLEET_LIBRARY_RELEASE; }

const char* tunefleet_last_error() { return last_error.data(); }

tunefleet_values* tunefleet_values_new() {
  return Guarded([] { return HandleOf(*new Values); }, nullptr);
}

void tunefleet_values_free(tunefleet_values* values) { delete reinterpret_cast<Values*>(values); }

int tunefleet_values_set_bool(tunefleet_values* values, const char* name, int value) {
  return SetValue(values, name, [&] { return value != 0; });
}

int tunefleet_values_set_int(tunefleet_values* values, const char* name, int64_t value) {
  return SetValue(values, name, [&] { return value; });
}

int tunefleet_values_set_float(tunefleet_values* values, const char* name, double value) {
  return SetValue(values, name, [&] { return value; });
}

int tunefleet_values_set_string(tunefleet_values* values, const char* name, const char* value) {
  return SetValue(values, name, [&] { return RequiredText(value, "the value"); });
}

int tunefleet_values_count(const tunefleet_values* values) {
  return static_cast<int>(ValuesOf(values).size());
}

const char* tunefleet_values_name(const tunefleet_values* values, int index) {
  if (index < 0 || index >= tunefleet_values_count(values)) return "";
  return std::next(ValuesOf(values).begin(), index)->first.c_str();
}

int tunefleet_values_type(const tunefleet_values* values, const char* name) {
  const Value* value = FindValue(values, name);
  if (value == nullptr) return TUNEFLEET_TYPE_MISSING;
  if (std::holds_alternative<bool>(*value)) return TUNEFLEET_TYPE_BOOL;
  if (std::holds_alternative<std::int64_t>(*value)) return TUNEFLEET_TYPE_INT;
  return std::holds_alternative<double>(*value) ? TUNEFLEET_TYPE_FLOAT : TUNEFLEET_TYPE_STRING;
}

int64_t tunefleet_values_get_int(const tunefleet_values* values, const char* name,
                                 int64_t otherwise) {
  if (const auto* integer = std::get_if<std::int64_t>(FindValue(values, name))) return *integer;
  const double number = tunefleet_values_get_float(values, name, NAN);
  const bool is_whole = number == std::floor(number) && std::abs(number) < 0x1p63;
  return is_whole ? static_cast<int64_t>(number) : otherwise;
}

double tunefleet_values_get_float(const tunefleet_values* values, const char* name,
                                  double otherwise) {
  const Value* value = FindValue(values, name);
  return value == nullptr ? otherwise : AsNumber(*value).value_or(otherwise);
}

const char* tunefleet_values_get_string(const tunefleet_values* values, const char* name,
                                        const char* otherwise) {
  const auto* text = std::get_if<std::string>(FindValue(values, name));
  return text == nullptr ? otherwise : text->c_str();
}

size_t tunefleet_values_text(const tunefleet_values* values, char* buffer, size_t size) {
  return WriteText([&] { return ToText(ValuesOf(values)); }, buffer, size);
}

size_t tunefleet_values_definitions(const tunefleet_values* values, char* buffer, size_t size) {
  return WriteText([&] { return Compilation::OfMacros(ValuesOf(values)).definitions(); }, buffer,
                   size);
}

}  // extern "C"
}  // namespace tunefleet::library
