#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/expr/formula.h"
#include "core/expr/scope.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// Throws Error if an expression does not parse. `list` is the field: "let" or "metrics".
[[nodiscard]] std::vector<NamedExpression> ParseDefinitions(
    const google::protobuf::RepeatedPtrField<v1::Definition>& definitions, std::string_view list);

// Takes a float without a fraction too. Throws Error about `source`, which gave `value`.
[[nodiscard]] std::int64_t WholeNumberOf(const Value& value, const Expression& source);

// What a job's names stand for under one config, workload and target. Failures throw Error.
class Bindings {
 public:
  Bindings(LetList let, const Values& config, const Values& workload, const Values& limits);

  [[nodiscard]] Scope& scope() { return scope_; }  // Without the `let` values.

  // Adds what a trial recorded. A job's own value hides a recorded one of the same name.
  void SetRecorded(double time_ms, const google::protobuf::Map<std::string, double>& metrics);

  [[nodiscard]] bool Holds(const Formula& constraint) const;
  [[nodiscard]] Value ValueOf(const Formula& formula) const;
  [[nodiscard]] Scope::Binding ValueOrListOf(const Formula& formula) const;
  [[nodiscard]] double NumberOf(const Formula& formula) const;
  [[nodiscard]] std::int64_t IntegerOf(const Formula& formula) const;
  [[nodiscard]] std::uint64_t CountOf(const Formula& formula, std::int64_t least) const;

  // Nothing if `name` is neither a value nor a `let`.
  [[nodiscard]] std::optional<Scope::Binding> Find(std::string_view name) const;
  // As ToCodeText gives it.
  [[nodiscard]] std::optional<std::string> FindText(std::string_view name) const;

  // `text` with its placeholders filled in. Those that name nothing are left as they are.
  [[nodiscard]] std::string Expand(std::string_view text) const;

  template <typename Texts>
  [[nodiscard]] std::vector<std::string> ExpandEach(const Texts& texts) const {
    std::vector<std::string> expanded;
    expanded.reserve(texts.size());
    for (const auto& text : texts) expanded.push_back(Expand(text));
    return expanded;
  }

 private:
  LetList let_;
  Scope scope_;
};

}  // namespace tunefleet
