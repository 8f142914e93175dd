#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/lookup/entry.h"
#include "core/lookup/kernel_facts.h"

namespace tunefleet::lookup {

// Who asks. Without a job or a name, it is by the kernel's hash alone.
struct Asker {
  const ConfigFilter* job = nullptr;
  std::string_view job_name{};
  std::string_view name_owner{};  // Of that name or the job's, over all kernels, if it is known.
  const ValueMap& default_config;
  const Values& workload;
};

// Which of a kernel's bests in one profile are for an asker, and under whose rules. Under each key
// it is at most one.
class View {
 public:
  // `prefix` is that of the kernel and profile. All must outlive it. `facts` may be null.
  View(const Entries& entries, std::string prefix, const KernelFacts* facts, const Asker& asker);

  // Why it has no bests at all, if it cannot tell which are meant. Else empty.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] bool is_by_default_config() const { return is_by_default_config_; }

  // Whether the kernel has several problems that might be meant.
  [[nodiscard]] bool had_conflict() const { return had_conflict_; }

  // As KernelRules.asker, for the bests that it chooses. Nothing for a lookup by hash.
  [[nodiscard]] std::optional<v1::JobRules> AsAsker() const;

  // Moves `next` past the bests that have its key, and gives the one for this asker, or null.
  [[nodiscard]] const Stored* Choose(Entries::const_iterator& next) const;

  // Adds what the rules in force say, beyond the best's own usage, about its config in `situation`.
  void Restrict(const Entry& entry, const Situation& situation, Assessment& assessment) const;

  // Whether they allow it where it was tuned.
  [[nodiscard]] bool Admits(const Stored& stored) const;

  // False also where Restrict would only have a doubt. `best` is the entry's.
  [[nodiscard]] bool IsKnownToMeetRequirements(const Entry& entry, const v1::Best& best) const;

  // The jobs whose constraints Restrict checks.
  [[nodiscard]] std::vector<const ConfigFilter*> OtherConstraints(const Entry& entry) const;

  // The rules of the job that the entry answers for, or null.
  [[nodiscard]] const ConfigFilter* JobOf(const Entry& entry) const;

 private:
  using Rank = std::tuple<bool, bool, bool, std::int64_t, std::size_t, std::int64_t, bool>;

  [[nodiscard]] std::string_view profile() const;
  [[nodiscard]] const KnownSeries* SeriesOf(const Entry& entry) const;
  [[nodiscard]] const KnownSeries* HeadOf(const KnownSeries& series) const;
  [[nodiscard]] bool Includes(const Entry& entry) const;
  [[nodiscard]] bool TakesUnverified(const KnownSeries& series) const;
  [[nodiscard]] bool FileTakesUnverified(const KnownSeries& series) const;
  [[nodiscard]] bool HasBestOf(std::string_view owner, bool is_verified) const;
  [[nodiscard]] Rank RankOf(const Entry& entry) const;

  // Calls `apply` with each job's rules that are in force, and whether its values count.
  void ForEachFilter(const Entry& entry, const auto& apply) const;

  [[nodiscard]] bool IsInProfile(const KernelFacts::Name& name) const;
  void FindHeads(const Asker& asker);
  [[nodiscard]] const KnownSeries* HeadFor(const KernelFacts::Name& name, const Asker& asker);
  void SettleConflicts(const Asker& asker);
  [[nodiscard]] bool HasConflict() const;
  [[nodiscard]] bool MayAnswer(const KnownSeries& head, const Values& workload) const;
  [[nodiscard]] bool SeniorHasBestOn(const std::string& device) const;

  const Entries& entries_;
  std::string prefix_;
  const KernelFacts* facts_;
  std::string_view name_owner_;
  // For a job or a name: every best of its form that it could have produced answers.
  const ConfigFilter* job_ = nullptr;
  bool is_by_file_ = false;
  // Otherwise: the series that set the rules of each name that answers, the first name first.
  std::vector<const KnownSeries*> heads_;
  const KnownSeries* senior_ = nullptr;  // The newest of those that the first owner has.
  std::string refusal_;
  bool is_by_default_config_ = false;
  bool had_conflict_ = false;
};

}  // namespace tunefleet::lookup
