#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/job/argument_rule.h"

namespace tunefleet {

// A job's arguments with their fields, and the memory that they share through `same_as`. It refers
// to the job and the problem. Failures throw Error.
class ArgumentList {
 public:
  ArgumentList() = default;
  // `has_answer` says whether a reference or a file gives an argument's right contents. Unless
  // the job verifies nothing, the baseline gives those of the other outputs.
  ArgumentList(const v1::Job& job, const Problem& problem,
               const std::function<bool(std::size_t position)>& has_answer);

  // Whether any output is compared with such an answer, and whether any is with the baseline's.
  [[nodiscard]] bool has_answered() const { return has_answered_; }
  [[nodiscard]] bool has_unanswered() const { return !unanswered_.empty(); }

  // As code in `language` gets them.
  [[nodiscard]] std::vector<ResolvedArgument> Resolve(const Bindings& bindings,
                                                      const Language& language) const;

 private:
  using Positions = std::vector<std::size_t>;

  void ReadSameAs(const std::vector<FlatArgument>& arguments);
  void GroupByOwner();
  [[nodiscard]] Positions SharersOf(std::size_t owner) const;
  void ShareAccess(const Positions& sharers);
  void Place(std::size_t view, const Bindings& bindings, const Language& language,
             std::vector<ResolvedArgument>& resolved) const;
  void RequireComparable(const Positions& sharers,
                         const std::vector<ResolvedArgument>& resolved) const;
  void CompareAsWhole(const Positions& sharers, std::vector<ResolvedArgument>& resolved) const;

  std::vector<ArgumentRule> rules_;
  std::vector<std::optional<std::size_t>> named_;  // What each one's `same_as` names.
  Positions order_;                                // Each comes after the one that it names.
  std::map<std::size_t, Positions> sharers_;       // By owner, which comes first in its list.
  Positions unanswered_;                           // Owners, whose memory the baseline answers for.
  bool has_answered_ = false;
};

}  // namespace tunefleet
