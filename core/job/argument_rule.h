#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// One of a job's arguments, checked and parsed. It refers to the job and the problem. Failures
// throw Error.
class ArgumentRule {
 public:
  // `has_answer` says whether the job's verification gives the right contents for it.
  ArgumentRule(const v1::Job& job, int index, const Problem& problem, bool has_answer);

  [[nodiscard]] const v1::Argument& given() const { return *given_; }
  [[nodiscard]] const std::string& field() const { return field_; }
  [[nodiscard]] bool is_compared() const { return compare_ != v1::COMPARE_NONE; }
  [[nodiscard]] bool can_share() const;  // True for a buffer in global memory.

  // For a buffer whose memory others use in ways of their own.
  void set_access(v1::Access access) { access_ = access; }

  [[nodiscard]] ResolvedArgument Resolve(const Bindings& bindings) const;

  // For one with `same_as`, which names `named` at `position`.
  [[nodiscard]] ResolvedArgument ResolveView(const Bindings& bindings,
                                             const ResolvedArgument& named,
                                             std::size_t position) const;

  // `key` is the argument's key to blame, if any.
  [[noreturn]] void Refuse(std::string_view cause, std::string_view key) const;

 private:
  void CheckKind(const std::string& language) const;
  void CheckSharing() const;
  void CheckType() const;
  void CheckFiles() const;
  void ParseExpressions();

  void ResolveBuffer(const Bindings& bindings, ResolvedArgument& resolved) const;
  void RequireWithinLimit(const ResolvedArgument& resolved) const;
  void ResolveVerification(const Bindings& bindings, ResolvedArgument& resolved) const;

  const v1::Job* job_;
  const v1::Argument* given_;
  const Problem* problem_;
  std::string field_;
  v1::Access access_;
  v1::Compare compare_ = v1::COMPARE_NONE;
  std::optional<Formula> size_;
  std::optional<Formula> offset_;
  std::optional<Formula> value_;
  std::optional<Formula> low_;
  std::optional<Formula> high_;
  std::optional<Expression> fill_;
  std::vector<Formula> shape_;
};

}  // namespace tunefleet
