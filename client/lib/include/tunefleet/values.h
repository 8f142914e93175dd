// Configs and workloads, for tunefleet/client.h and tunefleet/online_tuner.h.
#ifndef TUNEFLEET_VALUES_H_
#define TUNEFLEET_VALUES_H_

#include <tunefleet/c.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace tunefleet {
inline namespace api1 {

// A boolean, an integer, a float or a string. Types are kept apart, as in a job file: the workload
// n=64 is not the workload n=64.0.
class Value {
 public:
  using Variant = std::variant<bool, std::int64_t, double, std::string>;

  // NOLINTBEGIN(google-explicit-constructor): literals are written where a Value is wanted.
  Value(bool value = false) : held_(value) {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Value(Integer value) : held_(static_cast<std::int64_t>(value)) {}
  Value(double value) : held_(value) {}
  Value(std::string value) : held_(std::move(value)) {}
  Value(const char* value) : held_(std::string(value)) {}
  // NOLINTEND(google-explicit-constructor)

  // Booleans, integers and floats convert as in C++. These throw std::bad_variant_access for a
  // string, and as_string does for anything else.
  [[nodiscard]] bool as_bool() const { return as_float() != 0; }
  [[nodiscard]] std::int64_t as_int() const { return As<std::int64_t>(); }
  [[nodiscard]] double as_float() const { return As<double>(); }
  [[nodiscard]] const std::string& as_string() const { return std::get<std::string>(held_); }

  [[nodiscard]] const Variant& variant() const { return held_; }

  friend bool operator==(const Value& a, const Value& b) { return a.held_ == b.held_; }
  friend bool operator!=(const Value& a, const Value& b) { return a.held_ != b.held_; }
  friend bool operator<(const Value& a, const Value& b) { return a.held_ < b.held_; }

 private:
  template <typename Number>
  [[nodiscard]] Number As() const {
    if (const auto* integer = std::get_if<std::int64_t>(&held_)) {
      return static_cast<Number>(*integer);
    }
    if (const auto* real = std::get_if<double>(&held_)) return static_cast<Number>(*real);
    return std::get<bool>(held_) ? 1 : 0;
  }

  Variant held_;
};

// A config or a workload: {{"n", 4096}, {"T", "float"}}. It can be a map's key, to keep one
// compiled kernel for each config.
using Values = std::map<std::string, Value>;

// For people: "tile=4, unroll=true".
[[nodiscard]] inline std::string ToText(const Values& values);

// A `#define` line for each value, as the tuner writes it. Empty if a name is not an identifier or
// a string is not one line. For an Answer, use its own `definitions`.
[[nodiscard]] inline std::string ToDefinitions(const Values& values);

// The rest of this file carries these across the C interface.

namespace detail {

template <typename Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;

// The text of a function that works as snprintf does.
template <typename Write, typename... Arguments>
std::string TextOf(Write write, const Arguments&... arguments) {
  std::string text(write(arguments..., nullptr, 0), '\0');
  write(arguments..., text.data(), text.size() + 1);
  return text;
}

inline void Fill(tunefleet_values* target, const Values& values) {
  for (const auto& [name, value] : values) {
    if (const auto* text = std::get_if<std::string>(&value.variant())) {
      tunefleet_values_set_string(target, name.c_str(), text->c_str());
    } else if (std::holds_alternative<double>(value.variant())) {
      tunefleet_values_set_float(target, name.c_str(), value.as_float());
    } else if (std::holds_alternative<bool>(value.variant())) {
      tunefleet_values_set_bool(target, name.c_str(), value.as_bool() ? 1 : 0);
    } else {
      tunefleet_values_set_int(target, name.c_str(), value.as_int());
    }
  }
}

inline Values Read(const tunefleet_values* source) {
  Values values;
  for (int i = 0; i < tunefleet_values_count(source); ++i) {
    const char* name = tunefleet_values_name(source, i);
    switch (tunefleet_values_type(source, name)) {
      case TUNEFLEET_TYPE_BOOL:
        values[name] = tunefleet_values_get_int(source, name, 0) != 0;
        break;
      case TUNEFLEET_TYPE_INT:
        values[name] = tunefleet_values_get_int(source, name, 0);
        break;
      case TUNEFLEET_TYPE_FLOAT:
        values[name] = tunefleet_values_get_float(source, name, 0);
        break;
      default:
        values[name] = tunefleet_values_get_string(source, name, "");
    }
  }
  return values;
}

inline Owner<tunefleet_values> Copy(const Values& values) {
  Owner<tunefleet_values> copy(tunefleet_values_new(), tunefleet_values_free);
  Fill(copy.get(), values);
  return copy;
}

}  // namespace detail

inline std::string ToText(const Values& values) {
  return detail::TextOf(tunefleet_values_text, detail::Copy(values).get());
}

inline std::string ToDefinitions(const Values& values) {
  return detail::TextOf(tunefleet_values_definitions, detail::Copy(values).get());
}

}  // namespace api1
}  // namespace tunefleet

#endif  // TUNEFLEET_VALUES_H_
