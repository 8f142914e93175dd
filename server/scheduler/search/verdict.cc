#include "server/scheduler/search/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/stats/comparison.h"
#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

bool Holds(const WorkloadBests& bests, const Values& config) {
  return bests.current.best && FromProto(bests.current.best->config()) == config;
}

double MiddleOf(std::vector<double> costs) {
  const auto middle = costs.begin() + std::ssize(costs) / 2;
  std::ranges::nth_element(costs, middle);
  return *middle;
}

// Where one objective cannot tell them apart, as a count of registers often cannot, the other does.
bool Surpasses(const Finalist& a, const Finalist& b, const FinalRules& rules) {
  return Outdoes(a.costs, b.costs, rules) ||
         (a.cost <= b.cost &&
          Outdoes(a.other_costs, b.other_costs, {.margin = rules.other_margin}));
}

// The best of the job's own configs; but a stored best that it does not beat keeps the title.
std::optional<std::size_t> FindWinner(const std::vector<Finalist>& finalists,
                                      const std::vector<std::size_t>& ranking,
                                      const std::vector<WorkloadBests>& workload_bests,
                                      const FinalRules& rules) {
  std::optional<std::size_t> first;
  for (const std::size_t index : ranking) {
    const Finalist& finalist = finalists[index];
    if (!MayWin(finalist, workload_bests)) continue;
    if (!first) first = index;
    const auto holds = [&](const WorkloadBests& bests) { return Holds(bests, finalist.config); };
    if (std::ranges::any_of(workload_bests, holds) &&
        !Surpasses(finalists[*first], finalist, rules)) {
      return index;
    }
  }
  return first;
}

Ruling GiveWay(v1::BestChange change, std::string reason) {
  return {.change = change, .reason = std::move(reason), .served = true};
}

Ruling Rule(const WorkloadBests& bests, const Finalist& winner, const Finalist* holder,
            const FinalRules& rules) {
  if (!bests.current.best) return GiveWay(v1::BEST_CHANGE_FIRST, "");
  const v1::Best& best = *bests.current.best;
  const std::string config = ToText(FromProto(best.config()));
  const bool would_lose_trust =
      rules.verification == v1::VERIFICATION_NONE && best.verified() != v1::VERIFICATION_NONE;
  if (holder == &winner) {
    const bool has_news = bests.outdated || TrustIn(rules.verification) > TrustIn(best.verified());
    if (has_news && !would_lose_trust) return GiveWay(v1::BEST_CHANGE_CONFIRMED, "");
    return {.served = true};
  }
  const auto keep = [&](std::string_view why) {
    return Ruling{.reason = fmt::format("the stored best ({}) stays, since {}", config, why)};
  };
  if (const std::optional<Breach> breach = holder != nullptr && holder->breach
                                               ? std::optional<Breach>(holder->breach)
                                               : bests.breach;
      breach && breach->unrecorded.empty()) {
    return GiveWay(v1::BEST_CHANGE_REPLACED, config + " " + breach->text);
  }
  if (!bests.admitted) {
    return GiveWay(v1::BEST_CHANGE_REPLACED,
                   config + " is not among the configs that the job allows");
  }
  if (holder != nullptr && holder->fault) return GiveWay(v1::BEST_CHANGE_REPLACED, *holder->fault);
  if (would_lose_trust) return keep("it was verified and this job's winner was not");
  if (holder == nullptr || !holder->cost) return keep("it could not be compared with the winner");
  if (!Surpasses(winner, *holder, rules)) return keep("this job's winner did not beat it");
  return GiveWay(v1::BEST_CHANGE_BETTER, "it beat " + config);
}

}  // namespace

bool Outdoes(const std::vector<double>& a, const std::vector<double>& b, const FinalRules& rules) {
  return Beats(a, b) && MiddleOf(a) * (1 + rules.margin) < MiddleOf(b);
}

bool MayWin(const Finalist& finalist, const std::vector<WorkloadBests>& workload_bests) {
  return finalist.in_space && std::ranges::none_of(workload_bests, [&](const WorkloadBests& bests) {
           return std::ranges::count(bests.current.revoked, finalist.config) > 0;
         });
}

const Finalist* FindHolder(const WorkloadBests& bests, const std::vector<Finalist>& finalists) {
  const auto holder = std::ranges::find_if(
      finalists, [&](const Finalist& finalist) { return Holds(bests, finalist.config); });
  return holder == finalists.end() ? nullptr : &*holder;
}

Verdict Judge(const std::vector<Finalist>& finalists,
              const std::vector<WorkloadBests>& workload_bests, const FinalRules& rules) {
  Verdict verdict;
  for (std::size_t index = 0; index < finalists.size(); ++index) {
    if (finalists[index].cost) verdict.ranking.push_back(index);
  }
  std::ranges::stable_sort(verdict.ranking, {}, [&](std::size_t index) {
    return std::pair(finalists[index].cost, finalists[index].other_cost);
  });
  verdict.winner = FindWinner(finalists, verdict.ranking, workload_bests, rules);
  if (!verdict.winner) return verdict;
  const Finalist& winner = finalists[*verdict.winner];
  for (const WorkloadBests& bests : workload_bests) {
    const Finalist* holder = FindHolder(bests, finalists);
    FinalRules here = rules;
    if (winner.unverified.contains(verdict.rulings.size()))
      here.verification = v1::VERIFICATION_NONE;
    const Ruling& ruling = verdict.rulings.emplace_back(Rule(bests, winner, holder, here));
    const auto is_missing = [&](const Rival& rival) {
      return rival.contends &&
             std::ranges::count(finalists, FromProto(rival.best.config()), &Finalist::config) == 0;
    };
    if ((bests.contends && holder == nullptr) ||
        (ruling.change && holder != &winner && std::ranges::any_of(bests.rivals, is_missing))) {
      verdict.complete = false;
    }
  }
  return verdict;
}

}  // namespace tunefleet::server
