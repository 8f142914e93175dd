#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "core/job/tensor_map_rule.h"
#include "core/language/language.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// One of a job's arguments or of their fields, checked and parsed. It refers to the job and the
// problem. Failures throw Error.
class ArgumentRule {
 public:
  // `has_answer` says whether the job's verification gives the right contents for it.
  ArgumentRule(const v1::Job& job, const FlatArgument& argument, const Problem& problem,
               bool has_answer);

  [[nodiscard]] const v1::Argument& given() const { return *given_; }
  [[nodiscard]] const FlatArgument& flat() const { return *flat_; }
  [[nodiscard]] bool is_output() const;  // By its own `access`.
  [[nodiscard]] bool is_compared() const { return compare_ != v1::COMPARE_NONE; }
  [[nodiscard]] bool can_share() const;  // True for a buffer in global memory.

  // For a buffer whose memory others use in ways of their own.
  void set_access(v1::Access access) { access_ = access; }

  // As code in `language` gets it. A struct has yet to be laid out.
  [[nodiscard]] ResolvedArgument Resolve(const Bindings& bindings, const Language& language) const;

  // For one with `same_as`, which names `named` at `position`.
  [[nodiscard]] ResolvedArgument ResolveView(const Bindings& bindings, const Language& language,
                                             const ResolvedArgument& named,
                                             std::size_t position) const;

  // `key` is the argument's key to blame, if any.
  [[noreturn]] void Refuse(std::string_view cause, std::string_view key) const {
    flat_->Refuse(cause, key);
  }

 private:
  void CheckKind() const;
  void CheckMemory(const Language& language) const;
  void CheckSharing() const;
  void CheckType() const;
  void CheckFiles() const;
  void ParseExpressions();

  void ResolveBuffer(const Bindings& bindings, ResolvedArgument& resolved) const;
  void ResolveShape(const Bindings& bindings, ResolvedArgument& resolved) const;
  void ResolvePassing(const Bindings& bindings, const Language& language,
                      ResolvedArgument& resolved) const;
  void RequireWithinLimit(const ResolvedArgument& resolved) const;
  void ResolveVerification(const Bindings& bindings, ResolvedArgument& resolved) const;

  const v1::Job* job_;
  const FlatArgument* flat_;
  const v1::Argument* given_;
  const Problem* problem_;
  std::string field_;
  std::string expected_;  // Its key in `verify.expected`, if it has one.
  v1::Access access_;
  v1::Compare compare_ = v1::COMPARE_NONE;
  std::optional<Formula> size_;
  std::optional<Formula> offset_;
  std::optional<Formula> align_;
  std::vector<Formula> values_;
  std::optional<Formula> low_;
  std::optional<Formula> high_;
  std::optional<Expression> fill_;
  std::vector<Formula> shape_;
  std::optional<TensorMapRule> tensor_map_;
};

}  // namespace tunefleet
