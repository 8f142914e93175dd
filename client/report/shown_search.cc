#include "client/report/shown_search.h"

#include <algorithm>
#include <cmath>

#include "client/display/causes.h"
#include "client/display/phrases.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kLeadersWithoutFinal = 5;

bool ComesBefore(const Value& a, const Value& b) {
  const std::optional<double> x = AsNumber(a);
  const std::optional<double> y = AsNumber(b);
  return x && y && *x != *y ? *x < *y : a < b;
}

const ShownTrial* FindAmong(const std::vector<ShownTrial>& trials, const Point& point) {
  const auto found = std::ranges::find(trials, point, &ShownTrial::point);
  return found == trials.end() ? nullptr : &*found;
}

}  // namespace

bool ShownTrial::has_value() const { return std::isfinite(value); }

Point ShownSearch::Intern(const Values& config) {
  value_indices_.resize(parameters.size());
  Point point;
  point.reserve(parameters.size());
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    const auto given = config.find(parameters[p].name);
    const Value value = given == config.end() ? Value("") : given->second;
    const auto [known, is_new] = value_indices_[p].try_emplace(value, parameters[p].values.size());
    if (is_new) parameters[p].values.push_back(value);
    point.push_back(known->second);
  }
  return point;
}

std::size_t ShownSearch::InternCause(const std::string& status, const std::string& message) {
  const auto [known, is_new] = cause_indices_.try_emplace(CauseKey(status, message), causes.size());
  if (is_new) causes.push_back({.status = status, .message = message});
  return known->second;
}

double& ShownSearch::MetricOf(ShownTrial& trial, const std::string& name) {
  const std::size_t index = std::ranges::find(metric_names, name) - metric_names.begin();
  if (index == metric_names.size()) metric_names.push_back(name);
  if (index >= trial.metrics.size()) trial.metrics.resize(index + 1, kUnknown);
  return trial.metrics[index];
}

void ShownSearch::Settle() {
  std::vector<Point*> points;
  for (ShownTrial& trial : trials) points.push_back(&trial.point);
  for (ShownTrial& contender : contenders) points.push_back(&contender.point);
  for (Point& member : front) points.push_back(&member);
  if (winner) points.push_back(&*winner);
  if (baseline) points.push_back(&*baseline);

  for (std::size_t p = 0; p < parameters.size(); ++p) {
    std::vector<Value>& values = parameters[p].values;
    std::vector<bool> used(values.size());
    for (const Point* point : points) used[(*point)[p]] = true;
    std::vector<std::uint32_t> order;
    for (std::uint32_t index = 0; index < values.size(); ++index) {
      if (used[index]) order.push_back(index);
    }
    std::ranges::sort(order, [&](auto a, auto b) { return ComesBefore(values[a], values[b]); });
    std::vector<std::uint32_t> new_index(values.size());
    std::vector<Value> sorted;
    for (const std::uint32_t index : order) {
      new_index[index] = sorted.size();
      sorted.push_back(values[index]);
    }
    values = std::move(sorted);
    for (Point* point : points) (*point)[p] = new_index[(*point)[p]];
  }
  value_indices_.clear();
}

Values ShownSearch::ConfigAt(const Point& point) const {
  Values config;
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    config[parameters[p].name] = parameters[p].values[point[p]];
  }
  return config;
}

std::optional<Point> ShownSearch::FindPoint(const Values& config) const {
  Point point;
  for (const Parameter& parameter : parameters) {
    const auto given = config.find(parameter.name);
    if (given == config.end() && parameter.values.size() != 1) return std::nullopt;
    const auto found = given == config.end() ? parameter.values.begin()
                                             : std::ranges::find(parameter.values, given->second);
    if (found == parameter.values.end()) return std::nullopt;
    point.push_back(found - parameter.values.begin());
  }
  return point;
}

const ShownTrial* ShownSearch::FindTrial(const Point& point) const {
  return FindAmong(trials, point);
}

const ShownTrial* ShownSearch::FindContender(const std::optional<Point>& point) const {
  const ShownTrial* contender = point ? FindAmong(contenders, *point) : nullptr;
  return contender != nullptr && contender->has_value() ? contender : nullptr;
}

double ShownSearch::MeanTimeMs(const ShownTrial& trial) const {
  if (trial.timings.empty()) return kUnknown;
  double mean = 0;
  for (std::size_t w = 0; w < weights.size(); ++w) {
    mean += weights[w] * trial.timings[w].time_ms.median;
  }
  return mean;
}

double ShownSearch::Measure(const ShownTrial& trial, const std::string& name) const {
  if (name == "time_ms") return MeanTimeMs(trial);
  return trial.Metric(std::ranges::find(metric_names, name) - metric_names.begin());
}

bool ShownSearch::HasRatios() const {
  const auto is_not_positive = [](const ShownTrial& trial) { return trial.value <= 0; };
  return std::ranges::none_of(trials, is_not_positive) &&
         std::ranges::none_of(contenders, is_not_positive);
}

void RankTrials(ShownSearch& search) {
  std::vector<const ShownTrial*> ranking;
  for (const ShownTrial& trial : search.trials) {
    if (trial.has_value()) ranking.push_back(&trial);
  }
  if (ranking.empty()) return;
  if (!search.baseline) {
    search.baseline = ranking.front()->point;
    search.implied_baseline = true;
  }
  std::ranges::stable_sort(ranking, [&](const ShownTrial* a, const ShownTrial* b) {
    return search.goal.IsBetter(a->value, b->value);
  });
  search.winner = ranking.front()->point;
  for (std::size_t place = 0; place < ranking.size(); ++place) {
    if (place < kLeadersWithoutFinal || ranking[place]->point == search.baseline) {
      search.contenders.push_back(*ranking[place]);
    }
  }
}

std::string PlaceOf(const ShownSearch& search) {
  std::string workload;
  if (search.workloads.size() > 1) {
    // What they have in common, such as the type, tells shared searches apart.
    Values common = search.workloads.front();
    std::erase_if(common, [&](const auto& entry) {
      return std::ranges::any_of(search.workloads, [&](const Values& other) {
        return std::ranges::find(other, entry) == other.end();
      });
    });
    workload = Counted(std::ssize(search.workloads), "workload");
    if (!common.empty()) workload += " with " + ToText(common);
  } else {
    workload = ToText(search.workloads.front());
  }
  std::string target = search.device.empty() ? search.source : search.device;
  if (!search.toolkit.empty()) target += ", " + search.toolkit;
  return workload.empty() ? target : workload + " on " + target;
}

}  // namespace tunefleet::client
