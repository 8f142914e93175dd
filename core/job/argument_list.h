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
  // `has_answer` says whether the job's verification gives an argument's right contents.
  ArgumentList(const v1::Job& job, const Problem& problem,
               const std::function<bool(std::size_t position)>& has_answer);

  [[nodiscard]] bool has_compared() const;

  // The outputs whose memory is not compared, although they do not say `compare: none`.
  [[nodiscard]] std::vector<std::string> UnansweredOutputs() const;

  // As code in `language` gets them.
  [[nodiscard]] std::vector<ResolvedArgument> Resolve(const Bindings& bindings,
                                                      const Language& language) const;

 private:
  using Positions = std::vector<std::size_t>;

  void ReadSameAs(const std::vector<FlatArgument>& arguments);
  void GroupByOwner();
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
};

}  // namespace tunefleet
