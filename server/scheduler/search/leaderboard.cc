#include "server/scheduler/search/leaderboard.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/random.h"
#include "core/stats/leaders.h"
#include "core/wire/words.h"
#include "server/scheduler/search/front.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostRanked = 64;
constexpr std::size_t kMostTradeOffs = 128;
constexpr std::size_t kMostBreaches = 4096;

// In a final, beside the leaders in the first objective.
constexpr std::size_t kMostOnFront = 24;
constexpr std::size_t kMostSecondLeaders = 4;

// If so many configs have run and all lack a metric that is required, the target has no such.
constexpr std::int64_t kMostUnrecorded = 16;

// Recorded for a config that leaves output elements unwritten.
constexpr const char* kUnwrittenMetric = "unwritten_elements";

// So many failures in a row end a search: blameless ones, blameless ones before any config has run,
// and ones with the very same message before any has run, as from a static assertion.
constexpr std::int64_t kMostBlameless = 10;
constexpr std::int64_t kMostBlamelessAtStart = 2;
constexpr std::int64_t kMostAlikeAtStart = 128;

// Cards are compared through one timing of the baseline on each, and its error is shared by all of
// a card's trials. So a card's own best gets into the final if it is anywhere near the leader.
constexpr double kCardAllowance = 1.1;
constexpr std::size_t kMostCardLeaders = 4;

std::vector<std::int64_t> IdsOf(const TrialSet& trials) {
  std::vector<std::int64_t> ids;
  for (const StoredTrial& trial : trials) ids.push_back(trial.id);
  return ids;
}

std::vector<CostPair> CostPairsOf(const std::vector<const RankedConfig*>& configs) {
  std::vector<CostPair> costs;
  costs.reserve(configs.size());
  for (const RankedConfig* each : configs) {
    costs.push_back({.first = each->cost.median, .second = each->second_cost.median});
  }
  return costs;
}

double FirstCostOf(const RankedConfig& ranked) { return ranked.cost.median; }

}  // namespace

MeasuredConfig ToMeasuredConfig(const TrialSet& trials) {
  MeasuredConfig measured{.config = ValuesFromJsonText(trials.at(0).config), .measurements = {}};
  for (const StoredTrial& trial : trials) measured.measurements.push_back(trial.measurement);
  return measured;
}

std::string DescribeFailure(const MeasuredConfig& measured) {
  const v1::Measurement& failure = *measured.failure();
  return fmt::format("{} ended as {}: {}",
                     measured.config.empty() ? "the kernel" : ToText(measured.config),
                     ToWord(failure.status()), failure.message());
}

std::string DoubtBaseline(const Values& baseline, const std::string& evidence) {
  return fmt::format(
      "{} the baseline ({}), which was only the first config to run, so the baseline may be the "
      "wrong one. Name a `baseline` that you trust, or give a `verify.reference`",
      evidence, ToText(baseline));
}

void Leaderboard::SetBaseline(const TrialSet& trials) {
  baseline_ = {.measured = ToMeasuredConfig(trials), .trial_ids = IdsOf(trials), .cost = {}};
  for (const StoredTrial& trial : trials) baseline_cards_.push_back(trial.device_uuid);
  scorer_.emplace(context_, baseline_.measured);
}

void Leaderboard::TakeBaselineOf(const Leaderboard& other) {
  baseline_ = other.baseline_;
  baseline_cards_ = other.baseline_cards_;
  scorer_.emplace(context_, baseline_.measured);
}

MeasuredConfig Leaderboard::OnBaselineCard(const TrialSet& trials) const {
  MeasuredConfig measured = ToMeasuredConfig(trials);
  for (std::size_t w = 0; w < baseline_cards_.size(); ++w) {
    v1::Measurement& measurement = measured.measurements[w];
    if (trials[w].device_uuid == baseline_cards_[w] || measurement.baseline_ms() <= 0) continue;
    const double scale = baseline_.measured.measurements[w].time_ms() / measurement.baseline_ms();
    measurement.set_time_ms(measurement.time_ms() * scale);
    measurement.set_time_low_ms(measurement.time_low_ms() * scale);
    measurement.set_time_high_ms(measurement.time_high_ms() * scale);
  }
  return measured;
}

std::optional<Estimate> Leaderboard::CostOf(const TrialSet& trials) const {
  if (breaches_.contains(trials.front().config)) return std::nullopt;
  return scorer().Cost(OnBaselineCard(trials));
}

std::optional<double> Leaderboard::SecondCostOf(const TrialSet& trials) const {
  if (!has_baseline() || scorer().second() == nullptr) return std::nullopt;
  const std::optional<Estimate> cost = scorer().second()->Cost(OnBaselineCard(trials));
  return cost ? std::optional(cost->median) : std::nullopt;
}

std::optional<double> Leaderboard::Add(const TrialSet& trials, bool tries_patience) {
  MeasuredConfig measured = OnBaselineCard(trials);
  ++configs_;
  for (const StoredTrial& trial : trials) id_mix_ += Random(trial.id).Next();
  if (tries_patience && leader() != nullptr) ++without_gain_;
  if (measured.failure() != nullptr) {
    CountFailure(measured);
    return std::nullopt;
  }
  ++ran_;
  blameless_in_a_row_ = 0;
  const std::optional<Estimate> cost = scorer().Cost(measured);
  if (!cost) {
    if (const std::optional<WorkloadBreach> breach = scorer().FindBreach(measured)) {
      unrecorded_ += breach->unrecorded.empty() ? 0 : 1;
      Disqualify(measured.config, *breach);
    }
    valued_ += scorer().HasValue(measured) ? 1 : 0;
    return std::nullopt;
  }
  ++valued_;
  if (leader() == nullptr || cost->median < leader()->cost.median) without_gain_ = 0;
  RankedConfig ranked{.measured = std::move(measured), .trial_ids = IdsOf(trials), .cost = *cost};
  if (const Scorer* second = scorer().second()) {
    ranked.second_cost = second->Cost(ranked.measured).value();
    if (AddTradeOff(ranked)) without_gain_ = 0;
  }
  Rank(std::move(ranked), trials.front().device_uuid);
  return cost->median;
}

bool Leaderboard::AddTradeOff(const RankedConfig& ranked) {
  const auto place = std::ranges::upper_bound(trade_offs_, ranked.cost.median, {}, FirstCostOf);
  const bool is_on_front = std::all_of(trade_offs_.begin(), place, [&](const RankedConfig& each) {
    return each.second_cost.median > ranked.second_cost.median;
  });
  trade_offs_.insert(place, ranked);
  if (trade_offs_.size() > kMostTradeOffs) {
    trade_offs_.erase(trade_offs_.begin() +
                      static_cast<std::ptrdiff_t>(LeastNeeded(CostPairsOf(TradeOffs({})))));
  }
  return is_on_front;
}

void Leaderboard::Disqualify(const Values& config, const WorkloadBreach& breach) {
  const bool was_ranked = Find(config) != nullptr;
  Remove(config);
  if (was_ranked || breaches_.size() < kMostBreaches) breaches_.emplace(ToJsonText(config), breach);
  if (nearest_breach_ && nearest_breach_->distance <= breach.distance) return;
  nearest_breach_ = {
      .text = fmt::format("{} {}", config.empty() ? "the kernel" : ToText(config), breach.text),
      .distance = breach.distance,
      .unrecorded = breach.unrecorded};
}

void Leaderboard::CountFailure(const MeasuredConfig& measured) {
  const v1::Measurement& failure = *measured.failure();
  if (failure.status() == v1::TRIAL_STATUS_WRONG_RESULT) ++wrong_;
  if (failure.disagrees()) ++disagreeing_;
  if (failure.metrics().contains(kOverwrittenMetric)) fuller_than_baseline_ = measured.config;
  blameless_in_a_row_ = failure.blameless() ? blameless_in_a_row_ + 1 : 0;
  alike_in_a_row_ = std::exchange(last_message_, failure.message()) == failure.message()
                        ? alike_in_a_row_ + 1
                        : 1;
  if (!has_baseline()) start_failures_.Add(context_.plan.job(), failure);
  last_status_ = failure.status();
  last_failure_ = DescribeFailure(measured);
  if (first_failure_.empty()) first_failure_ = last_failure_;
}

void Leaderboard::Rank(RankedConfig ranked, const std::string& card) {
  const auto [of_card, is_first] = best_by_card_.try_emplace(card, ranked);
  if (!is_first && ranked.cost.median < of_card->second.cost.median) of_card->second = ranked;
  const auto place = std::ranges::upper_bound(top_, ranked.cost.median, {}, FirstCostOf);
  top_.insert(place, std::move(ranked));
  if (top_.size() > kMostRanked) top_.pop_back();
}

void Leaderboard::Remove(const Values& config) {
  for (std::vector<RankedConfig>* list : {&top_, &trade_offs_}) {
    std::erase_if(*list, [&](const RankedConfig& each) { return each.measured.config == config; });
  }
  std::erase_if(best_by_card_, [&](auto& each) { return each.second.measured.config == config; });
}

const RankedConfig* Leaderboard::Find(const Values& config) const {
  for (const std::vector<RankedConfig>* list : {&top_, &trade_offs_}) {
    for (const RankedConfig& ranked : *list) {
      if (ranked.measured.config == config) return &ranked;
    }
  }
  for (const auto& [card, ranked] : best_by_card_) {
    if (ranked.measured.config == config) return &ranked;
  }
  return has_baseline() && baseline_.measured.config == config ? &baseline_ : nullptr;
}

std::vector<const RankedConfig*> Leaderboard::Leaders(const std::vector<Values>& barred) const {
  std::vector<Values> taken = barred;
  const auto is_free = [&](const RankedConfig& ranked) {
    return std::ranges::count(taken, ranked.measured.config) == 0;
  };
  std::vector<const RankedConfig*> eligible;
  std::vector<Estimate> costs;
  for (const RankedConfig& ranked : top_) {
    if (!is_free(ranked)) continue;
    eligible.push_back(&ranked);
    costs.push_back(ranked.cost);
  }
  std::vector<const RankedConfig*> leaders;
  for (const std::size_t index : PickLeaders(costs)) {
    leaders.push_back(eligible[index]);
    taken.push_back(eligible[index]->measured.config);
  }
  if (leaders.empty()) return leaders;

  std::vector<const RankedConfig*> of_cards;
  for (const auto& [card, ranked] : best_by_card_) {
    const bool is_near = ranked.cost.median <= leaders.front()->cost.median * kCardAllowance;
    if (is_near && is_free(ranked)) of_cards.push_back(&ranked);
  }
  std::ranges::sort(of_cards, {}, [](const RankedConfig* each) { return each->cost.median; });
  of_cards.resize(std::min(of_cards.size(), kMostCardLeaders));
  leaders.insert(leaders.end(), of_cards.begin(), of_cards.end());
  return leaders;
}

std::vector<const RankedConfig*> Leaderboard::TradeOffs(const std::vector<Values>& barred) const {
  std::vector<const RankedConfig*> eligible;
  for (const RankedConfig& ranked : trade_offs_) {
    if (std::ranges::count(barred, ranked.measured.config) == 0) eligible.push_back(&ranked);
  }
  return eligible;
}

std::vector<const RankedConfig*> Leaderboard::SecondLeaders(
    const std::vector<Values>& barred) const {
  std::vector<const RankedConfig*> leaders = TradeOffs(barred);
  std::ranges::stable_sort(leaders, {}, [](const auto* each) { return each->second_cost.median; });
  leaders.resize(std::min(leaders.size(), kMostSecondLeaders));
  return leaders;
}

std::vector<const RankedConfig*> Leaderboard::Front(const std::vector<Values>& barred) const {
  const std::vector<const RankedConfig*> eligible = TradeOffs(barred);
  std::vector<const RankedConfig*> front;
  for (const std::size_t index : ThinnedFront(CostPairsOf(eligible), kMostOnFront)) {
    front.push_back(eligible[index]);
  }
  return front;
}

std::string Leaderboard::DescribeBreaches() const {
  if (!nearest_breach_) return {};
  if (unrecorded_ < ran_) return "no config meets `require`; the nearest, " + nearest_breach_->text;
  return fmt::format("`require` reads {}, which no trial on {} with {} has recorded",
                     nearest_breach_->unrecorded, context_.target.device(),
                     context_.target.toolkit());
}

std::optional<std::string> Leaderboard::FindBreakdown() const {
  if (unrecorded_ == ran_ && ran_ >= kMostUnrecorded) return DescribeBreaches();
  if (blameless_in_a_row_ >= (has_baseline() ? kMostBlameless : kMostBlamelessAtStart)) {
    return (last_status_ == v1::TRIAL_STATUS_BAD_TIMING ? "" : "the agents cannot run this job; ") +
           last_failure_;
  }
  if (has_baseline()) return std::nullopt;
  if (const std::optional<std::int64_t> count = start_failures_.ProofOfBrokenSource()) {
    return fmt::format(
        "{} configs from all over the space have the same error (if some config runs, "
        "name it as the `baseline`); {}",
        *count, last_failure_);
  }
  if (alike_in_a_row_ < kMostAlikeAtStart) return std::nullopt;
  return fmt::format(
      "{} configs in a row failed alike (if some config runs, name it as the `baseline`); {}",
      alike_in_a_row_, last_failure_);
}

std::optional<std::string> Leaderboard::FindDoubtAboutBaseline() const {
  const Plan& plan = context_.plan;
  if (!plan.compares_with_baseline() || plan.baseline()) return std::nullopt;
  if (fuller_than_baseline_) {
    return DoubtBaseline(
        baseline_.measured.config,
        ToText(*fuller_than_baseline_) + " writes or changes elements that are left alone by");
  }
  if (2 * disagreeing_ <= ran_ + wrong_) return std::nullopt;
  return DoubtBaseline(
      baseline_.measured.config,
      fmt::format("{} of the {} configs that ran disagree with", disagreeing_, ran_ + wrong_));
}

std::string Leaderboard::FindCaveat() const {
  if (!context_.plan.compares_with_baseline()) return {};
  for (const v1::Measurement& measurement : baseline_.measured.measurements) {
    const auto unwritten = measurement.metrics().find(kUnwrittenMetric);
    if (unwritten == measurement.metrics().end()) continue;
    return fmt::format(
        "the baseline and the winner leave {:.0f} output elements unwritten; unless that is meant, "
        "check the launch and the sizes",
        unwritten->second);
  }
  if (context_.plan.verification() == v1::VERIFICATION_BASELINE) return {};
  return "outputs that `verify` has no answer for were compared only with the baseline's";
}

std::string Leaderboard::DescribeLackOfLeaders() const {
  if (leader() != nullptr) {
    return "every config that could win has been revoked; `tunectl revoke --undo` lifts a revoke";
  }
  if (nearest_breach_) return DescribeBreaches();
  if (ran_ > 0) {
    const v1::Objective* second = context_.plan.second_objective();
    return fmt::format(
        "no config that ran has a value for the objective \"{}\"",
        (valued_ > 0 && second != nullptr ? *second : context_.plan.objective()).metric());
  }
  if (configs_ == 1) return first_failure_;
  return fmt::format("all {} configs that were tried failed. For one, {}", configs_,
                     first_failure_);
}

std::string Leaderboard::Fingerprint() const { return fmt::format("{}:{:x}", configs_, id_mix_); }

}  // namespace tunefleet::server
