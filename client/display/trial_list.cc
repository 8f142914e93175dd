#include "client/display/trial_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "client/display/failures.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/table.h"
#include "core/job/breach.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMessageWidth = 100;

std::string PlaceOfTrial(const v1::Trial& trial) {
  return PlaceText(FromProto(trial.workload()), trial.device(), trial.toolkit());
}

// Lower is better.
double CostOf(const v1::Measurement& measurement, const v1::Objective& objective) {
  constexpr double kUnranked = std::numeric_limits<double>::infinity();
  if (measurement.status() != v1::TRIAL_STATUS_OK) return kUnranked;
  if (measurement.message().starts_with(kCannotWin)) return std::numeric_limits<double>::max();
  const double sign = objective.maximize() ? -1 : 1;
  if (objective.metric().empty() || objective.metric() == "time_ms") {
    return sign * measurement.time_ms();
  }
  const auto metric = measurement.metrics().find(objective.metric());
  return metric == measurement.metrics().end() ? kUnranked : sign * metric->second;
}

// The job's own metrics, and its objectives if those are recorded ones.
std::vector<std::string> ShownMetrics(const v1::Job& job) {
  std::vector<std::string> names;
  for (const v1::Definition& metric : job.metrics()) names.push_back(metric.name());
  for (const std::string& objective : {job.objective().metric(), job.second_objective().metric()}) {
    if (!objective.empty() && std::ranges::count(names, objective) == 0) names.push_back(objective);
  }
  std::erase(names, "time_ms");
  return names;
}

std::vector<std::string> RowOfTrial(const v1::Trial& trial, std::span<const std::string> parameters,
                                    std::span<const std::string> metrics) {
  const v1::Measurement& measurement = trial.measurement();
  const bool ok = measurement.status() == v1::TRIAL_STATUS_OK;
  std::vector<std::string> row;
  for (const std::string& name : parameters) {
    const auto value = trial.config().find(name);
    row.push_back(value == trial.config().end() ? "" : ToText(FromProto(value->second)));
  }
  row.push_back(ok && measurement.time_ms() > 0 ? TimeText(measurement.time_ms()) : "");
  for (const std::string& name : metrics) {
    const auto value = measurement.metrics().find(name);
    row.push_back(value == measurement.metrics().end() ? "" : NumberText(value->second));
  }
  row.push_back(ok ? std::to_string(measurement.sample_count()) : "");
  row.push_back(ToWord(measurement.status()) + (trial.reused() ? " (reused)" : ""));
  row.push_back(OneLine(CauseOf(measurement.message()), kMessageWidth));
  return row;
}

}  // namespace

std::string TrialsTable(std::span<const v1::Trial> trials, const v1::Job& job) {
  const std::vector<std::string> parameters = NamesOf(job.parameters());
  const std::vector<std::string> metrics = ShownMetrics(job);
  std::vector<std::string> headings;
  for (const std::string& name : parameters) headings.push_back(">" + name);
  headings.emplace_back(">TIME");
  for (const std::string& name : metrics) headings.push_back(">" + name);
  headings.insert(headings.end(), {">SAMPLES", "STATUS", "MESSAGE"});

  std::vector<std::string> places;
  std::map<std::string, std::vector<const v1::Trial*>> by_place;
  for (const v1::Trial& trial : trials) {
    const auto [group, is_new] = by_place.try_emplace(PlaceOfTrial(trial));
    if (is_new) places.push_back(group->first);
    group->second.push_back(&trial);
  }
  std::string text;
  for (const std::string& place : places) {
    std::vector<const v1::Trial*>& group = by_place[place];
    std::ranges::stable_sort(group, {}, [&job](const v1::Trial* trial) {
      return CostOf(trial->measurement(), job.objective());
    });
    Table table(headings);
    for (const v1::Trial* trial : group) table.Add(RowOfTrial(*trial, parameters, metrics));
    text += (text.empty() ? "" : "\n") + place + "\n" + table.Render("  ");
  }
  return text;
}

std::string FailedTrialsText(std::span<const v1::Trial> trials,
                             std::span<const std::string> order) {
  std::string text;
  std::string place;
  for (const v1::Trial& trial : trials) {
    if (place != PlaceOfTrial(trial)) {
      place = PlaceOfTrial(trial);
      text += (text.empty() ? "" : "\n") + place + "\n";
    }
    const v1::Measurement& measurement = trial.measurement();
    text += fmt::format("\n  {}: {}\n{}", ValuesText(FromProto(trial.config()), order),
                        ToWord(measurement.status()), Indented(measurement.message(), "    "));
    if (!measurement.output().empty()) {
      text += "    It printed:\n" + Indented(measurement.output(), "      ");
    }
  }
  return text;
}

}  // namespace tunefleet::client
