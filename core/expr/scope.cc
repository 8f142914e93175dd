#include "core/expr/scope.h"

#include <utility>

namespace tunefleet {

void Scope::Set(std::string_view name, Value value) {
  bindings_.insert_or_assign(std::string(name), std::move(value));
}

void Scope::SetAll(const Values& values) {
  for (const auto& [name, value] : values) bindings_.insert_or_assign(name, value);
}

void Scope::SetList(std::string_view name, std::vector<Value> items) {
  bindings_.insert_or_assign(std::string(name), std::move(items));
}

void Scope::SetLength(std::string_view name, std::int64_t count) {
  bindings_.insert_or_assign(std::string(name), Length{count});
}

const Scope::Binding* Scope::Find(std::string_view name) const {
  const auto found = bindings_.find(name);
  return found == bindings_.end() ? nullptr : &found->second;
}

std::vector<std::string> Scope::Names() const {
  std::vector<std::string> names;
  names.reserve(bindings_.size());
  for (const auto& [name, binding] : bindings_) names.push_back(name);
  return names;
}

}  // namespace tunefleet
