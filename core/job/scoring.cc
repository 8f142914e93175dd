#include "core/job/scoring.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/job/recorded_metrics.h"

namespace tunefleet {
namespace {

constexpr std::string_view kTime = "time_ms";

// A job's own value hides a recorded one of the same name.
void BindRecorded(double time_ms, const v1::Measurement& measurement, Bindings& bindings) {
  for (const auto& [name, value] : measurement.metrics()) {
    if (bindings.scope().Find(name) == nullptr) bindings.scope().Set(name, value);
  }
  bindings.scope().Set(kTime, time_ms);
}

std::optional<double> FiniteValue(const Formula& formula, const Bindings& bindings) {
  try {
    const double value = bindings.NumberOf(formula);
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CheckMetricName(const std::string& name, const std::vector<NamedExpression>& earlier,
                     const Problem& problem) {
  const std::string field = "metrics." + name;
  job_checks::RequireName(name, field);
  if (name == kTime || problem.IsValue(name) ||
      std::ranges::count(earlier, name, &NamedExpression::name) > 0) {
    throw BadInput(fmt::format("a metric cannot be called \"{}\": that name is taken", name),
                   field);
  }
}

// Kernel Tuner's metrics read p["time"].
void RequireMetricNames(const Expression& metric, const std::vector<std::string>& known) {
  for (const std::string& name : metric.names()) {
    if ((name != "time" && name != "p") || std::ranges::count(known, name) > 0) continue;
    throw metric.ErrorFor(fmt::format(
        "unknown name \"{}\"; the time is `time_ms`, and parameters go by their own names", name));
  }
  metric.RequireNames(known);
}

}  // namespace

Scoring::Scoring(const v1::Job& job, const Problem& problem) : objective_(job.objective()) {
  job_checks::RequireAtMost(job.metrics().size(), kMaxListItems, "metrics", "metrics");
  std::vector<std::string> measured = {std::string(kTime)};
  measured.insert(measured.end(), kCompilerMetrics.begin(), kCompilerMetrics.end());
  measured.insert(measured.end(), kSensorMetrics.begin(), kSensorMetrics.end());
  std::vector<std::string> known = problem.names();
  known.insert(known.end(), measured.begin(), measured.end());

  // Metrics are evaluated as further `let` values. A program may report any name.
  std::vector<NamedExpression> entries = *problem.let();
  for (NamedExpression& metric : ParseDefinitions(job.metrics(), "metrics")) {
    CheckMetricName(metric.name, entries, problem);
    if (!job.has_command()) RequireMetricNames(metric.expression, known);
    known.push_back(metric.name);
    measured.push_back(metric.name);
    entries.push_back(std::move(metric));
  }
  const auto all = std::make_shared<const std::vector<NamedExpression>>(std::move(entries));
  for (const v1::Definition& metric : job.metrics()) {
    metrics_.push_back({.name = metric.name(), .formula = {Expression(metric.name()), all}});
  }

  if (objective_.metric().empty()) objective_.set_metric(std::string(kTime));
  if (!IsExpressionName(objective_.metric())) {
    throw BadInput(fmt::format("the objective {} must be a name; define it under `metrics`",
                               job_checks::Quoted(objective_.metric())),
                   "objective");
  }
  if (!job.has_command() && std::ranges::count(measured, objective_.metric()) == 0) {
    job_checks::RefuseUnknown("objective", objective_.metric(), measured, "objective");
  }
  job_checks::RequireName(objective_.metric(), "objective");
  goal_.emplace(Expression(objective_.metric()), all);

  const auto reads_sensor = [&](const Formula& formula) {
    return std::ranges::any_of(formula.names(), [&](const std::string& name) {
      return std::ranges::count(kSensorMetrics, name) > 0 && !problem.IsValue(name);
    });
  };
  needs_sensors_ =
      reads_sensor(*goal_) || std::ranges::any_of(metrics_, reads_sensor, &Metric::formula);
}

std::map<std::string, double> Scoring::Metrics(const v1::Measurement& measurement,
                                               Bindings bindings) const {
  std::map<std::string, double> values;
  for (const auto& [name, value] : measurement.metrics()) {
    if (std::isfinite(value)) values[name] = value;
  }
  if (measurement.status() != v1::TRIAL_STATUS_OK) return values;
  BindRecorded(measurement.time_ms(), measurement, bindings);
  for (const Metric& metric : metrics_) {
    if (const auto value = FiniteValue(metric.formula, bindings)) values[metric.name] = *value;
  }
  return values;
}

std::optional<double> Scoring::ObjectiveAt(double time_ms, const v1::Measurement& measurement,
                                           Bindings bindings) const {
  if (measurement.status() != v1::TRIAL_STATUS_OK) return std::nullopt;
  BindRecorded(time_ms, measurement, bindings);
  return FiniteValue(*goal_, bindings);
}

void Scoring::RequireComputable(Bindings bindings) const {
  for (const Metric& metric : metrics_) {
    // Only one that reads nothing recorded but the time can be judged in advance.
    bindings.scope().Set(kTime, 0.0);
    const auto is_bound = [&](const auto& name) { return bindings.scope().Find(name) != nullptr; };
    if (!std::ranges::all_of(metric.formula.names(), is_bound)) continue;
    const auto failure_at = [&](double time_ms) -> std::optional<std::string> {
      bindings.scope().Set(kTime, time_ms);
      FormulaEvaluator evaluator(metric.formula, bindings.scope());
      const Operand result = evaluator.TryEvaluate({});
      if (result.kind() != Operand::Kind::kFailure) return std::nullopt;
      return std::string(result.text());
    };
    if (const auto failure = failure_at(1); failure && failure_at(1e-4) && failure_at(1e6)) {
      throw BadInput(fmt::format("metric \"{}\": {}", metric.name, *failure),
                     "metrics." + metric.name);
    }
  }
}

bool Scoring::RanksByTime(const Bindings& bindings) const {
  // An objective that names a parameter or anything recorded has no value here. Any other is
  // sampled from 0.1 us to a few minutes.
  constexpr double kShortestMs = 1e-4;
  constexpr int kDoublings = 32;
  Bindings probe = bindings;
  std::optional<double> last_cost;
  for (int step = 0; step < kDoublings; ++step) {
    probe.scope().Set(kTime, std::ldexp(kShortestMs, step));
    const std::optional<double> value = FiniteValue(*goal_, probe);
    if (!value) return false;
    const double cost = objective_.maximize() ? -*value : *value;
    if (last_cost && cost <= *last_cost) return false;
    last_cost = cost;
  }
  return true;
}

}  // namespace tunefleet
