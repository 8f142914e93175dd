#include "server/scheduler/search/cover_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/search/cover.h"
#include "server/scheduler/search/stored_bests.h"

namespace tunefleet::server {
namespace {

struct Candidate {
  std::vector<std::optional<double>> costs;  // For each search.
  std::vector<std::int64_t> ordinals;
};

// By config. A config has a cost where it has run and may win.
std::map<std::string, Candidate> ReadCandidates(Database& database,
                                                const std::vector<SearchRun*>& searches) {
  std::map<std::string, Candidate> candidates;
  for (std::size_t w = 0; w < searches.size(); ++w) {
    SearchRun& search = *searches[w];
    const std::vector<Values> revoked = database.Transact([&](Transaction& tx) {
      return ReadStoredBests(tx, search.context()).workload_bests.front().current.revoked;
    });
    search.VisitTrials([&](std::int64_t ordinal, const TrialSet& trials, bool /*reused*/) {
      const std::optional<Estimate> cost = search.leaderboard().CostOf(trials);
      const std::string& config = trials.front().config;
      if (!cost || std::ranges::count(revoked, ValuesFromJsonText(config)) > 0) return;
      Candidate& candidate = candidates[config];
      candidate.costs.resize(searches.size());
      candidate.ordinals.resize(searches.size());
      candidate.costs[w] = cost->median;
      candidate.ordinals[w] = ordinal;
    });
  }
  return candidates;
}

std::set<std::string> ChooseFor(Database& database, const std::vector<SearchRun*>& searches,
                                std::size_t at_most) {
  const std::map<std::string, Candidate> candidates = ReadCandidates(database, searches);
  CostTable costs;
  std::vector<const std::string*> configs;
  for (const auto& [config, candidate] : candidates) {
    costs.push_back(candidate.costs);
    configs.push_back(&config);
  }
  std::vector<double> weights;
  weights.reserve(searches.size());
  for (const SearchRun* search : searches) weights.push_back(search->context().group.share);
  const std::vector<Cover> covers = ChooseCovers(costs, weights, at_most);

  std::vector<v1::CoverScore> scores(covers.size());
  for (std::size_t index = 0; index < covers.size(); ++index) {
    scores[index].set_configs(static_cast<int>(index + 1));
    scores[index].set_mean(covers[index].mean);
    scores[index].set_worst(covers[index].worst);
  }
  std::set<std::string> chosen;
  for (const std::optional<std::size_t>& row :
       covers.empty() ? Cover().serving : covers.back().serving) {
    if (row) chosen.insert(*configs[*row]);
  }
  for (std::size_t w = 0; w < searches.size(); ++w) {
    std::vector<std::int64_t> ordinals;
    for (const std::string& config : chosen) {
      const Candidate& candidate = candidates.at(config);
      if (candidate.costs[w]) ordinals.push_back(candidate.ordinals[w]);
    }
    searches[w]->Confine(ordinals, scores);
    if (!ordinals.empty()) continue;
    searches[w]->Fail(
        fmt::format("no choice of at most {} serves this workload as well as the others; raise "
                    "`winner.at_most`",
                    at_most == 1 ? "one config" : fmt::format("{} configs", at_most)));
  }
  return chosen;
}

}  // namespace

std::size_t GroupsPerSpecialization(const Plan& plan) {
  const auto is_like_first = [&](const WorkloadGroup& group) {
    return std::ranges::all_of(plan.job().specialize(), [&](const v1::Parameter& axis) {
      return group.workloads.front().at(axis.name()) ==
             plan.groups().front().workloads.front().at(axis.name());
    });
  };
  return std::ranges::find_if_not(plan.groups(), is_like_first) - plan.groups().begin();
}

bool CoverChoice::Choose(Database& database, std::deque<SearchRun>& searches) {
  const Plan& plan = searches.front().context().plan;
  if (plan.job().winner() != v1::WINNER_AT_MOST) return false;
  const std::size_t count = GroupsPerSpecialization(plan);
  std::vector<std::vector<SearchRun*>> alike(searches.size() / count);
  for (std::size_t index = 0; index < searches.size(); ++index) {
    const bool has_failed = searches[index].status().state() == v1::SEARCH_STATE_FAILED;
    if (has_failed || !searches[index].leaderboard().has_baseline()) continue;
    alike.at(index / count).push_back(&searches[index]);
  }
  std::vector<std::set<std::string>> chosen;
  for (const std::vector<SearchRun*>& each : alike) {
    if (!each.empty()) chosen.push_back(ChooseFor(database, each, plan.job().at_most()));
  }
  return std::exchange(chosen_, chosen) != chosen;
}

}  // namespace tunefleet::server
