#include "server/scheduler/search/publication.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/lookup/best_index.h"
#include "core/wire/values.h"
#include "server/scheduler/search/neighbour_report.h"
#include "server/store/faults.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

// Leaves room for others to come between.
constexpr int kPrecedenceStep = 1024;

bool SameConfig(const v1::Best& a, const v1::Best& b) {
  return FromProto(a.config()) == FromProto(b.config());
}

bool ComesBefore(const v1::Best& a, const v1::Best& b) {
  return std::pair(-a.precedence(), a.id()) < std::pair(-b.precedence(), b.id());
}

void SetReplaced(v1::Result& result, const v1::Best& best, const std::string& reason) {
  v1::ReplacedBest& replaced = *result.mutable_replaced();
  *replaced.mutable_config() = best.config();
  replaced.set_time_ms(best.time_ms());
  replaced.set_job_id(best.job_id());
  replaced.set_reason(reason);
}

class Publication {
 public:
  Publication(Transaction& tx, const DecidedFinal& decided)
      : tx_(tx),
        decided_(decided),
        context_(decided.context),
        winner_(decided.measured_configs[decided.verdict.winner.value()]),
        rules_(decided.stored_bests.series.rules()) {
    for (const v1::Measurement& measurement : winner_.measurements) {
      for (NeighbourOutcome& outcome : NeighboursIn(measurement)) {
        if (!outcome.passed()) failed_neighbours_.push_back(std::move(outcome));
      }
    }
    if (!failed_neighbours_.empty()) {
      constraints_ =
          SuggestConstraints(context_.group.workloads, decided.measured_configs, winner_);
    }
  }

  void Run(v1::SearchStatus& status) {
    BestSet stored;
    for (std::size_t w = 0; w < context_.workload_count(); ++w) {
      v1::Result& result = *status.add_results() = ResultOn(w);
      if (std::optional<v1::Best> best = Publish(w, result)) stored.bests.push_back(*best);
      if (!result.served()) status.set_message(result.note());
      std::ranges::copy(bests(w).current.others, std::back_inserter(stored.bests));
    }
    TellWhoGetsIt(std::move(stored), status);
  }

 private:
  [[nodiscard]] const WorkloadBests& bests(std::size_t w) const {
    return decided_.stored_bests.workload_bests[w];
  }

  // The stored best, if the winner's config is its own.
  [[nodiscard]] const v1::Best* Defended(std::size_t w) const {
    const std::optional<v1::Best>& best = bests(w).current.best;
    return best && FromProto(best->config()) == winner_.config ? &*best : nullptr;
  }

  [[nodiscard]] v1::Result ResultOn(std::size_t w) const {
    const Plan& plan = context_.plan;
    const Values& values = context_.group.workloads[w];
    v1::Result result;
    *result.mutable_workload() = ToProto(values);
    *result.mutable_config() = ToProto(winner_.config);
    v1::Measurement& measurement = *result.mutable_measurement() = winner_.measurements[w];
    for (const auto& [name, value] :
         plan.Metrics(measurement, winner_.config, values, context_.limits)) {
      (*measurement.mutable_metrics())[name] = value;
    }
    measurement.clear_samples_ms();
    measurement.clear_output();
    measurement.clear_neighbours();
    result.set_baseline_ms(decided_.scorer.baseline().measurements[w].time_ms());
    result.set_speedup(result.baseline_ms() / measurement.time_ms());
    result.set_verified(measurement.unverified().empty() ? plan.verification()
                                                         : v1::VERIFICATION_NONE);
    result.set_profile(plan.profile());
    return result;
  }

  [[nodiscard]] v1::Best BestFrom(const v1::Result& result, std::size_t w) const {
    v1::Best best;
    best.set_kernel_hash(context_.plan.kernel_hash());
    *best.mutable_target() = context_.target;
    *best.mutable_workload() = result.workload();
    best.set_profile(result.profile());
    *best.mutable_config() = result.config();
    best.set_time_ms(result.measurement().time_ms());
    best.set_time_low_ms(result.measurement().time_low_ms());
    best.set_time_high_ms(result.measurement().time_high_ms());
    best.set_speedup(result.speedup());
    *best.mutable_metrics() = result.measurement().metrics();
    // The same config keeps the better of its verifications.
    const v1::Best* defended = Defended(w);
    best.set_verified(defended == nullptr
                          ? result.verified()
                          : std::ranges::max(result.verified(), defended->verified(), {}, TrustIn));
    best.set_job_id(context_.fence.job_id);
    best.set_job_name(context_.plan.name());
    *best.mutable_usage() = context_.plan.UsageFor(context_.group.workloads[w]);
    best.set_series_id(decided_.stored_bests.series.id());
    best.set_shared(IsShared(context_));
    AddNeighbours(best, w, result.verified());
    best.set_precedence(PrecedenceOf(best, w));
    return best;
  }

  // An earlier failure stands until a constraint excludes it, or as good a check passes there.
  void AddNeighbours(v1::Best& best, std::size_t w, v1::Verification verified) const {
    const Values& workload = context_.group.workloads[w];
    const std::vector<NeighbourOutcome> own = NeighboursIn(winner_.measurements[w]);
    best.set_passed_neighbours(
        static_cast<int>(std::ranges::count_if(own, &NeighbourOutcome::passed)));
    for (const auto* outcomes : {&own, &failed_neighbours_}) {
      for (const NeighbourOutcome& outcome : *outcomes) {
        if (outcome.passed() || !CouldServe(workload, best.usage(), outcome.workload)) continue;
        v1::NeighbourCheck& failed = *best.mutable_failed_neighbour();
        *failed.mutable_workload() = ToProto(outcome.workload);
        failed.set_status(outcome.status);
        failed.set_message(outcome.message);
        return;
      }
    }
    const v1::Best* defended = Defended(w);
    if (defended == nullptr || !defended->has_failed_neighbour()) return;
    const Values failed_on = FromProto(defended->failed_neighbour().workload());
    const bool has_passed = TrustIn(verified) >= TrustIn(defended->verified()) &&
                            std::ranges::count(own, failed_on, &NeighbourOutcome::workload) > 0;
    if (!has_passed &&
        context_.plan.Admits(winner_.config, {.workloads = {failed_on}, .weights = {1}},
                             context_.limits)) {
      *best.mutable_failed_neighbour() = defended->failed_neighbour();
    }
  }

  // Whether the winner is clearly the better on this workload. Nothing for a tie, or if that is
  // not known.
  [[nodiscard]] std::optional<bool> Outruns(const Rival& rival, std::size_t w) const {
    const Scorer& scorer = decided_.scorer;
    const std::vector<double> own = scorer.CostSamplesOn(w, winner_);
    const Values config = FromProto(rival.best.config());
    const auto met = std::ranges::find(decided_.measured_configs, config, &MeasuredConfig::config);
    if (met != decided_.measured_configs.end() &&
        met->measurements[w].status() == v1::TRIAL_STATUS_OK) {
      const std::vector<double> theirs = scorer.CostSamplesOn(w, *met);
      if (Outdoes(own, theirs, decided_.rules)) return true;
      return Outdoes(theirs, own, decided_.rules) ? std::optional(false) : std::nullopt;
    }
    if (met != decided_.measured_configs.end() && context_.workload_count() == 1 &&
        decided_.finalists[met - decided_.measured_configs.begin()].fault) {
      return true;
    }
    if (!rival.is_own || !scorer.ranks_by_time()) return std::nullopt;
    return winner_.measurements[w].time_high_ms() < rival.best.time_low_ms();
  }

  // Without a clear win, the order stays, and a new best comes after its seniors and its owner's.
  [[nodiscard]] bool Leads(const v1::Best& best, const Rival& rival, std::size_t w) const {
    const bool is_verified = best.verified() != v1::VERIFICATION_NONE;
    const bool rival_is_verified = rival.best.verified() != v1::VERIFICATION_NONE;
    if (!rival.may_yield || (rival_is_verified && !is_verified)) return false;
    const bool is_copy = SameConfig(best, rival.best);
    if (const std::optional<bool> outruns = is_copy ? std::nullopt : Outruns(rival, w)) {
      return *outruns;
    }
    if (const v1::Best* defended = Defended(w)) return ComesBefore(*defended, rival.best);
    if (!rival.is_own) return !rival.is_senior;
    return is_copy && TrustIn(best.verified()) >= TrustIn(rival.best.verified());
  }

  [[nodiscard]] int PrecedenceOf(const v1::Best& best, std::size_t w) const {
    const v1::Best* defended = Defended(w);
    bool keeps_its_place = defended != nullptr;
    std::optional<int> below;
    std::optional<int> above;
    for (const Rival& rival : bests(w).rivals) {
      const int theirs = rival.best.precedence();
      const bool leads = Leads(best, rival, w);
      keeps_its_place = keeps_its_place && leads == ComesBefore(*defended, rival.best);
      if (leads) below = std::max(below.value_or(theirs), theirs);
      if (!leads) above = std::min(above.value_or(theirs), theirs);
    }
    if (keeps_its_place) return defended->precedence();
    if (!above) return below ? *below + kPrecedenceStep : 0;
    return *above - (below && *below < *above ? (*above - *below + 1) / 2 : kPrecedenceStep);
  }

  // The verdict's, unless something that the final did not see speaks against the winner.
  [[nodiscard]] Ruling RulingOn(const v1::Best& best, std::size_t w) const {
    const Ruling& ruling = decided_.verdict.rulings[w];
    if (!ruling.served) return ruling;
    if (const std::string objection = rules_.Objection(best, context_.target.limits());
        !objection.empty()) {
      return {.reason = fmt::format("the newer job {} does not allow the winner: {}",
                                    decided_.stored_bests.series.job_id(), objection)};
    }
    if (const v1::Best* defended = Defended(w)) {
      const bool has_news = best.precedence() != defended->precedence() ||
                            best.has_failed_neighbour() != defended->has_failed_neighbour() ||
                            (best.passed_neighbours() > 0 && defended->passed_neighbours() == 0);
      return has_news ? Ruling{.change = v1::BEST_CHANGE_CONFIRMED, .served = true} : ruling;
    }
    const std::optional<std::int64_t> finder =
        FindRefutation(tx_, context_.fence.job_id, context_.target_id, winner_.config,
                       context_.group.workloads[w]);
    if (!finder) return ruling;
    return {.reason = fmt::format(
                "job {} found the winner wrong, and this job's check does not outweigh that one's; "
                "if that job was yours and at fault, submit with --remeasure",
                *finder)};
  }

  // Returns the workload's best afterwards.
  std::optional<v1::Best> Publish(std::size_t w, v1::Result& result) {
    const CurrentBest& current = bests(w).current;
    v1::Best best = BestFrom(result, w);
    const Ruling ruling = RulingOn(best, w);
    result.set_served(ruling.served);
    if (!ruling.served) result.set_note(ruling.reason);
    if (best.has_failed_neighbour()) {
      result.set_exact_only(DescribeExactOnly(best.failed_neighbour(), constraints_));
    }
    if (!ruling.change) return current.best;
    best = PublishBest(tx_, context_.problem_ids[w], current.revision, std::move(best),
                       *ruling.change, ruling.reason);
    if (ruling.change != v1::BEST_CHANGE_CONFIRMED) NoteReplaced(best, ruling, bests(w), result);
    return best;
  }

  static void NoteReplaced(const v1::Best& best, const Ruling& ruling, const WorkloadBests& bests,
                           v1::Result& result) {
    if (bests.current.best) return SetReplaced(result, *bests.current.best, ruling.reason);
    if (bests.superseded && !SameConfig(best, *bests.superseded)) {
      return SetReplaced(result, *bests.superseded, "it was for another problem");
    }
    const auto first = std::ranges::min_element(bests.rivals, ComesBefore, &Rival::best);
    if (first != bests.rivals.end() && ComesBefore(best, first->best) &&
        !SameConfig(best, first->best)) {
      SetReplaced(result, first->best, "the winner comes before it in lookups by hash");
    }
  }

  // Asks as an application would, since other jobs of the kernel may come first.
  void TellWhoGetsIt(BestSet stored, v1::SearchStatus& status) const {
    const std::vector<v1::Series> all = ReadSeries(tx_, context_.plan.kernel_hash());
    if (all.size() == 1 && stored.bests.size() <= context_.workload_count()) return;
    v1::KernelRules& rules = stored.rules.emplace_back();
    rules.set_kernel_hash(context_.plan.kernel_hash());
    rules.mutable_series()->Assign(all.begin(), all.end());
    BestIndex index;
    index.PutAll(std::move(stored));
    v1::GetBestConfigRequest request;
    request.set_kernel_hash(context_.plan.kernel_hash());
    request.set_profile(context_.plan.profile());
    *request.mutable_target() = context_.target;
    request.add_accept(v1::MATCH_EXACT);
    for (v1::Result& result : *status.mutable_results()) {
      if (!result.served()) continue;
      *request.mutable_workload() = result.workload();
      const Lookup lookup = index.Find(request);
      if (!lookup.response) {
        result.set_note("a lookup by hash alone does not give it: " + lookup.cause);
        continue;
      }
      const v1::Best& first = lookup.response->best();
      const auto series = std::ranges::find(all, first.series_id(), &v1::Series::id);
      const bool is_own =
          series == all.end() || series->owner() == decided_.stored_bests.series.owner();
      const bool is_winner = FromProto(first.config()) == winner_.config;
      if (is_own && is_winner) continue;
      result.set_served(is_own || is_winner);
      if (!is_winner && result.replaced().job_id() == first.job_id()) result.clear_replaced();
      result.set_note(fmt::format("lookups by hash give {} from job {} ({}){}",
                                  ToText(FromProto(first.config())), first.job_id(),
                                  first.job_name(),
                                  is_own ? "" : ", under the rules of " + series->owner()));
    }
  }

  Transaction& tx_;
  const DecidedFinal& decided_;
  const SearchContext& context_;
  const MeasuredConfig& winner_;
  const lookup::ConfigFilter rules_;
  std::vector<NeighbourOutcome> failed_neighbours_;  // The winner's, over all workloads.
  std::vector<std::string> constraints_;             // That would exclude them.
};

}  // namespace

void PublishWinner(Transaction& tx, const DecidedFinal& decided, v1::SearchStatus& status) {
  Publication(tx, decided).Run(status);
}

}  // namespace tunefleet::server
