#include "core/lookup/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/wire/encoding.h"

namespace tunefleet::lookup {
namespace {

// Keeps those that pass, unless none does. True if that leaves some out.
bool Narrow(std::vector<const KnownSeries*>& heads, const auto& passes) {
  if (std::ranges::none_of(heads, passes)) return false;
  return std::erase_if(heads, [&](const KnownSeries* head) { return !passes(head); }) > 0;
}

std::string DescribeProblems(const std::vector<const KnownSeries*>& heads) {
  std::vector<std::string> jobs;
  for (const KnownSeries* head : heads) {
    const Values& pins = head->filter.pins();
    jobs.push_back(fmt::format("\"{}\"{}", head->rules().name(),
                               pins.empty() ? "" : " (" + ToText(pins) + ")"));
  }
  return fmt::format(
      "it is tuned for several problems, by the jobs {}; ask by a job's name or file, or give a "
      "default config that tells which is meant",
      fmt::join(jobs, ", "));
}

}  // namespace

View::View(const Entries& entries, std::string prefix, const KernelFacts* facts, const Asker& asker)
    : entries_(entries),
      prefix_(std::move(prefix)),
      facts_(facts),
      name_owner_(asker.name_owner),
      job_(asker.job) {
  if (job_ == nullptr && facts_ != nullptr && facts_->asker() &&
      facts_->asker()->rules().profile() == profile()) {
    job_ = &*facts_->asker();
  }
  is_by_file_ = job_ != nullptr;
  if (is_by_file_) {
    refusal_ = FindContradiction(job_->rules().fixed(), asker.default_config);
  } else if (facts_ != nullptr) {
    FindHeads(asker);
  }
}

std::string_view View::profile() const {
  return PartAfter("", std::string_view(prefix_).substr(prefix_.find('\0') + 1));
}

std::optional<v1::JobRules> View::AsAsker() const {
  if (job_ == nullptr) return std::nullopt;
  v1::JobRules rules = job_->rules();
  rules.set_shared(is_by_file_ && rules.shared());
  return rules;
}

// A series with two objectives has bests in a profile beside its own.
bool View::IsInProfile(const KernelFacts::Name& name) const {
  return name.front()->rules().profile() == profile() ||
         std::ranges::any_of(Under(entries_, prefix_), [&](const Stored& stored) {
           const KnownSeries* series = SeriesOf(stored.second);
           return series != nullptr && series->name_index == name.front()->name_index;
         });
}

void View::FindHeads(const Asker& asker) {
  const auto is_meant = [&](const KernelFacts::Name& name) {
    return name.front()->rules().name() == asker.job_name && IsInProfile(name);
  };
  const bool is_by_name = std::ranges::any_of(facts_->names(), is_meant);
  for (const KernelFacts::Name& name : facts_->names()) {
    if (is_by_name ? !is_meant(name) : !IsInProfile(name)) continue;
    if (const KnownSeries* head = HeadFor(name, asker)) heads_.push_back(head);
  }
  if (heads_.empty()) return;
  refusal_.clear();
  // Somebody else may have been the first to tune this version of the owner's kernel.
  std::ranges::stable_partition(
      heads_, [&](const KnownSeries* head) { return head->owner == name_owner_; });
  if (heads_.size() > 1) SettleConflicts(asker);
  senior_ = heads_.front();
  for (const KnownSeries* head : heads_) {
    if (head->owner == senior_->owner && head->job_id > senior_->job_id) senior_ = head;
  }
  if (is_by_name) job_ = &senior_->filter;
}

// The newest, unless the default config says that an older one's problem is meant.
const KnownSeries* View::HeadFor(const KernelFacts::Name& name, const Asker& asker) {
  const ValueMap& newest = name.front()->rules().fixed();
  std::string contradiction = FindContradiction(newest, asker.default_config);
  if (contradiction.empty()) return name.front();
  refusal_ = std::move(contradiction);
  is_by_default_config_ = true;
  const auto older = std::ranges::find_if(name, [&](const KnownSeries* series) {
    const ValueMap& fixed = series->rules().fixed();
    return std::ranges::all_of(newest,
                               [&](const auto& pin) { return fixed.contains(pin.first); }) &&
           FindContradiction(fixed, asker.default_config).empty();
  });
  return older == name.end() ? nullptr : *older;
}

bool View::HasConflict() const {
  const auto is_like_first = [first = heads_.front()](const KnownSeries* head) {
    return head->rules().form() == first->rules().form() &&
           head->rules().numbers() == first->rules().numbers() &&
           head->filter.pins() == first->filter.pins();
  };
  if (std::ranges::all_of(heads_, is_like_first)) return false;
  for (auto a = heads_.begin(); a != heads_.end(); ++a) {
    const auto conflicts = [&](const KnownSeries* b) {
      return (*a)->filter.pins() == b->filter.pins() ? !SameForm((*a)->rules(), b->rules())
                                                     : Conflicts((*a)->rules(), b->rules());
    };
    if (std::any_of(a + 1, heads_.end(), conflicts)) return true;
  }
  return false;
}

// The workload, who first used a name, and the default config, in that order, tell what is meant.
void View::SettleConflicts(const Asker& asker) {
  had_conflict_ = HasConflict();
  if (!had_conflict_) return;
  Narrow(heads_, [&](const KnownSeries* head) { return MayAnswer(*head, asker.workload); });
  const std::vector<const KnownSeries*> all = heads_;
  Narrow(heads_, [&](const KnownSeries* head) {
    const KnownSeries* first = *std::ranges::find_if(
        all, [&](const KnownSeries* each) { return each->rules().name() == head->rules().name(); });
    return !Conflicts(first->rules(), head->rules());
  });
  for (const auto& given : FromProto(asker.default_config)) {
    const auto may_mean = [&](const KnownSeries* head) {
      const Values& pins = head->filter.pins();
      const auto pin = pins.find(given.first);
      // A job that tunes a number may have any default for it.
      return pin == pins.end() ? AsNumber(given.second).has_value()
                               : Alike(pin->second, given.second);
    };
    if (HasConflict() && Narrow(heads_, may_mean)) is_by_default_config_ = true;
  }
  if (HasConflict()) refusal_ = DescribeProblems(heads_);
}

// False if its bests show that it has other names or kinds of workload.
bool View::MayAnswer(const KnownSeries& head, const Values& workload) const {
  bool has_bests = false;
  for (const auto& [key, entry] : Under(entries_, prefix_)) {
    const KnownSeries* series = SeriesOf(entry);
    if (series == nullptr || series->name_index != head.name_index) continue;
    if (!SameForm(series->rules(), head.rules())) continue;
    if (DistanceTo(workload, *entry.shape, entry.coordinates)) return true;
    has_bests = true;
  }
  return !has_bests;
}

const KnownSeries* View::SeriesOf(const Entry& entry) const {
  return facts_ == nullptr ? nullptr : facts_->FindSeries(entry.series_id);
}

const KnownSeries* View::HeadOf(const KnownSeries& series) const {
  const auto head = std::ranges::find(heads_, series.name_index, &KnownSeries::name_index);
  return head == heads_.end() ? nullptr : *head;
}

const ConfigFilter* View::JobOf(const Entry& entry) const {
  if (job_ != nullptr) return job_;
  const KnownSeries* series = SeriesOf(entry);
  const KnownSeries* head = series == nullptr ? nullptr : HeadOf(*series);
  return head == nullptr ? nullptr : &head->filter;
}

bool View::Includes(const Entry& entry) const {
  const KnownSeries* series = SeriesOf(entry);
  if (series == nullptr) return true;
  const ConfigFilter* job = JobOf(entry);
  if (job == nullptr || (is_by_file_ && job->rules().shared() && !entry.is_shared)) return false;
  if (!entry.is_verified && !TakesUnverified(*series)) return false;
  return job == &series->filter || SameForm(job->rules(), series->rules());
}

// Another job's unverified best does not answer for a job that may verify.
bool View::TakesUnverified(const KnownSeries& series) const {
  if (is_by_file_) return FileTakesUnverified(series);
  return series.owner == senior_->owner || !HasBestOf(senior_->owner, /*is_verified=*/true);
}

// A file says neither whose it is nor whether it verifies. It is taken to be that of its name's
// first owner, unless it is exactly a later owner's job and none of the first one's.
bool View::FileTakesUnverified(const KnownSeries& series) const {
  if (series.rules().name() != job_->rules().name()) return false;
  const auto is_the_file = [file = CanonicalBytes(job_->rules())](const KnownSeries* each) {
    return CanonicalBytes(each->rules()) == file;
  };
  const KernelFacts::Name* first = nullptr;
  for (const KernelFacts::Name& name : facts_->names()) {
    const KnownSeries& head = *name.front();
    if (head.rules().name() != job_->rules().name() || !IsInProfile(name)) continue;
    if (first == nullptr || head.owner == name_owner_) first = &name;
  }
  if (first == nullptr || first->front()->owner == series.owner) return true;
  if (is_the_file(&series) && std::ranges::none_of(*first, is_the_file)) return true;
  const std::string& owner = first->front()->owner;
  return HasBestOf(owner, /*is_verified=*/false) && !HasBestOf(owner, /*is_verified=*/true);
}

bool View::HasBestOf(std::string_view owner, bool is_verified) const {
  return std::ranges::any_of(Under(entries_, prefix_), [&](const Stored& stored) {
    const KnownSeries* series = SeriesOf(stored.second);
    return stored.second.is_verified == is_verified && series != nullptr && series->owner == owner;
  });
}

// The lowest comes first.
View::Rank View::RankOf(const Entry& entry) const {
  const KnownSeries* series = SeriesOf(entry);
  if (series == nullptr) return {true, true, true, 0, 0, 0, false};
  const ConfigFilter& filter = *JobOf(entry);
  const v1::JobRules& job = filter.rules();
  return {series->rules().name() != job.name(),
          series->filter.pins() != filter.pins(),
          is_by_file_ && entry.is_shared != job.shared(),
          -std::int64_t{entry.precedence},
          series->name_index,
          -series->job_id,
          entry.is_shared};
}

const Stored* View::Choose(Entries::const_iterator& next) const {
  const Entries::const_iterator first = next;
  const std::string_view key = WithoutId(first->first);
  do {
    ++next;
  } while (next != entries_.end() && next->first.starts_with(key));
  if (!refusal_.empty()) return nullptr;
  if (std::next(first) == next) return Includes(first->second) ? &*first : nullptr;

  const Stored* chosen = nullptr;
  for (const Stored& stored : std::ranges::subrange(first, next)) {
    if (!Includes(stored.second) || !Admits(stored)) continue;
    if (chosen == nullptr || RankOf(stored.second) < RankOf(chosen->second)) chosen = &stored;
  }
  return chosen;
}

bool View::SeniorHasBestOn(const std::string& device) const {
  return std::ranges::any_of(
      Under(entries_, prefix_ + KeyPrefix({device})), [&](const Stored& stored) {
        const KnownSeries* series = SeriesOf(stored.second);
        return series != nullptr && series->name_index == senior_->name_index;
      });
}

void View::ForEachFilter(const Entry& entry, const auto& apply) const {
  const KnownSeries* series = SeriesOf(entry);
  if (series != nullptr) apply(series->filter, true);
  const ConfigFilter* job = JobOf(entry);
  if (job != nullptr && (series == nullptr || job != &series->filter)) apply(*job, true);
  if (job_ != nullptr || series == nullptr || series->owner == senior_->owner) return;
  // The first owner's values say nothing about a device that they did not tune for.
  apply(senior_->filter, SeniorHasBestOn(entry.target->device()));
}

void View::Restrict(const Entry& entry, const Situation& situation, Assessment& assessment) const {
  ForEachFilter(entry, [&](const ConfigFilter& filter, bool with_values) {
    if (with_values) filter.CheckValues(situation.config, assessment);
    if (!filter.HasConstraintsOf(*entry.rules)) filter.CheckConstraints(situation, assessment);
    if (v1::Best best; !filter.rules().require().empty() && best.ParseFromString(entry.rest)) {
      filter.CheckRequirements(best, entry.target->limits(), assessment);
    }
  });
}

bool View::IsKnownToMeetRequirements(const Entry& entry, const v1::Best& best) const {
  bool meets = true;
  ForEachFilter(entry, [&](const ConfigFilter& filter, bool /*with_values*/) {
    meets = meets && !filter.FindBreach(best, entry.target->limits());
  });
  return meets;
}

std::vector<const ConfigFilter*> View::OtherConstraints(const Entry& entry) const {
  std::vector<const ConfigFilter*> others;
  ForEachFilter(entry, [&](const ConfigFilter& filter, bool /*with_values*/) {
    if (!filter.HasConstraintsOf(*entry.rules)) others.push_back(&filter);
  });
  return others;
}

bool View::Admits(const Stored& stored) const {
  const v1::Best best = Unpack(stored);
  const ValueMap& limits = stored.second.target->limits();
  Assessment assessment;
  Restrict(stored.second, {best.config(), best.workload(), limits, limits}, assessment);
  return assessment.objection.empty();
}

}  // namespace tunefleet::lookup
