#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/value.h"

namespace tunefleet {

// What the names in an expression stand for. Setting a name again replaces it.
class Scope {
 public:
  struct Length {
    std::int64_t count;
  };
  using Binding = std::variant<Value, std::vector<Value>, Length>;

  Scope() = default;
  // Implicit, so that a config or a workload can be passed wherever a scope is asked for.
  Scope(const Values& values) { SetAll(values); }  // NOLINT(google-explicit-constructor)

  void Set(std::string_view name, Value value);
  void SetAll(const Values& values);
  void SetList(std::string_view name, std::vector<Value> items);

  // Makes `len(name)` give `count`. Nothing else can be done with the name.
  void SetLength(std::string_view name, std::int64_t count);

  // Null if the name is not set.
  [[nodiscard]] const Binding* Find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> Names() const;

 private:
  std::map<std::string, Binding, std::less<>> bindings_;
};

}  // namespace tunefleet
