#include "client/report/crossing.h"

#include <algorithm>
#include <map>

namespace tunefleet::client {

const ShownTrial* TrialOfWinner(const ShownSearch& search) {
  const ShownTrial* trial = search.winner ? search.FindTrial(*search.winner) : nullptr;
  return trial != nullptr && trial->has_value() ? trial : search.FindContender(search.winner);
}

double SettledValue(const ShownSearch& search, const ShownTrial& trial,
                    const ShownTrial& winners_trial) {
  const ShownTrial* contender = search.FindContender(trial.point);
  const ShownTrial* winner = contender == nullptr ? nullptr : search.FindContender(search.winner);
  if (winner == nullptr || !trial.has_value()) return trial.value;
  return std::min({contender->value, winner->value, winners_trial.value}) > 0
             ? winners_trial.value * contender->value / winner->value
             : winners_trial.value + contender->value - winner->value;
}

Crossing CrossWinners(const std::vector<const ShownSearch*>& searches) {
  Crossing crossing;
  std::map<Values, int> wins;
  for (const ShownSearch* search : searches) {
    if (!search->winner) continue;
    Values config = search->ConfigAt(*search->winner);
    if (wins[config]++ == 0) crossing.configs.push_back(std::move(config));
  }
  if (crossing.configs.size() > Crossing::kMostConfigs) {
    std::ranges::stable_sort(crossing.configs, {}, [&](const Values& each) { return -wins[each]; });
    crossing.configs.resize(Crossing::kMostConfigs);
  }

  for (const ShownSearch* search : searches) {
    Crossing::Row& row = crossing.rows.emplace_back();
    row.own = TrialOfWinner(*search);
    const Values own = search->winner ? search->ConfigAt(*search->winner) : Values();
    for (const Values& config : crossing.configs) {
      const std::optional<Point> point = search->FindPoint(config);
      const bool is_own = search->winner && config == own;
      if (is_own) row.own_config = row.trials.size();
      const ShownTrial* trial = point ? search->FindTrial(*point) : nullptr;
      row.trials.push_back(is_own ? row.own : trial);
    }
  }
  return crossing;
}

}  // namespace tunefleet::client
