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

// A program may report any name.
void CheckObjective(const std::string& metric, const v1::Job& job,
                    const std::vector<std::string>& measured, const std::string& field) {
  if (!IsExpressionName(metric)) {
    throw BadInput(fmt::format("the objective {} must be a name; define it under `metrics`",
                               job_checks::Quoted(metric)),
                   field);
  }
  if (!job.has_command() && std::ranges::count(measured, metric) == 0) {
    job_checks::RefuseUnknown("objective", metric, measured, field);
  }
  job_checks::RequireName(metric, field);
}

std::vector<v1::Objective> ObjectivesOf(const v1::Job& job,
                                        const std::vector<std::string>& measured) {
  v1::Objective first = job.objective();
  if (first.metric().empty()) first.set_metric(std::string(kTime));
  CheckObjective(first.metric(), job, measured, "objective");
  if (!job.has_second_objective()) return {first};
  CheckObjective(job.second_objective().metric(), job, measured, "objective[1]");
  if (job.second_objective().metric() == first.metric()) {
    throw BadInput(fmt::format("both objectives are \"{}\"", first.metric()), "objective[1]");
  }
  return {first, job.second_objective()};
}

Requirement ReadRequirement(const v1::Job& job, int index, const LetList& let,
                            const std::vector<std::string>& known) {
  const std::string field = job_checks::ItemField("require", index);
  job_checks::RequireAtMost(job.require(index).size(), kMaxTextBytes, "bytes in a requirement",
                            field);
  Requirement requirement(job.require(index), field, let);
  const Expression& expression = requirement.formula().expression();
  if (!job.has_command()) RequireMetricNames(expression, known);
  return requirement;
}

}  // namespace

Scoring::Scoring(const v1::Job& job, const Problem& problem) {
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

  const auto reads_sensor = [&](const Formula& formula) {
    return std::ranges::any_of(formula.names(), [&](const std::string& name) {
      return std::ranges::count(kSensorMetrics, name) > 0 && !problem.IsValue(name);
    });
  };
  needs_sensors_ = std::ranges::any_of(metrics_, reads_sensor, &Metric::formula);
  for (const v1::Objective& objective : ObjectivesOf(job, measured)) {
    const Formula formula(Expression(objective.metric()), all);
    goals_.push_back({objective, formula, reads_sensor(formula)});
    needs_sensors_ |= goals_.back().reads_sensors;
  }
  job_checks::RequireAtMost(job.require().size(), kMaxListItems, "requirements", "require");
  for (int index = 0; index < job.require_size(); ++index) {
    requirements_.push_back(ReadRequirement(job, index, all, known));
    needs_sensors_ |= reads_sensor(requirements_.back().formula());
  }
}

std::map<std::string, double> Scoring::Metrics(const v1::Measurement& measurement,
                                               Bindings bindings) const {
  std::map<std::string, double> values;
  for (const auto& [name, value] : measurement.metrics()) {
    if (std::isfinite(value)) values[name] = value;
  }
  if (measurement.status() != v1::TRIAL_STATUS_OK) return values;
  bindings.SetRecorded(measurement.time_ms(), measurement.metrics());
  for (const Metric& metric : metrics_) {
    if (const auto value = FiniteValue(metric.formula, bindings)) values[metric.name] = *value;
  }
  return values;
}

std::optional<double> Scoring::ObjectiveAt(std::size_t goal, double time_ms,
                                           const v1::Measurement& measurement,
                                           Bindings bindings) const {
  if (measurement.status() != v1::TRIAL_STATUS_OK) return std::nullopt;
  bindings.SetRecorded(time_ms, measurement.metrics());
  return FiniteValue(goals_[goal].formula, bindings);
}

std::optional<Breach> Scoring::FindBreach(const v1::Measurement& measurement,
                                          Bindings bindings) const {
  if (measurement.status() != v1::TRIAL_STATUS_OK) return std::nullopt;
  bindings.SetRecorded(measurement.time_ms(), measurement.metrics());
  std::optional<Breach> widest;
  for (const Requirement& requirement : requirements_) {
    std::optional<Breach> breach = requirement.Check(bindings.scope());
    if (breach && !breach->unrecorded.empty()) return breach;
    if (breach && (!widest || breach->distance > widest->distance)) widest = std::move(breach);
  }
  return widest;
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
  if (goals_.size() > 1) return false;
  // An objective that names a parameter or anything recorded has no value here. Any other is
  // sampled from 0.1 us to a few minutes.
  constexpr double kShortestMs = 1e-4;
  constexpr int kDoublings = 32;
  Bindings probe = bindings;
  std::optional<double> last_cost;
  for (int step = 0; step < kDoublings; ++step) {
    probe.scope().Set(kTime, std::ldexp(kShortestMs, step));
    const std::optional<double> value = FiniteValue(goals_[0].formula, probe);
    if (!value) return false;
    const double cost = objective(0).maximize() ? -*value : *value;
    if (last_cost && cost <= *last_cost) return false;
    last_cost = cost;
  }
  return true;
}

}  // namespace tunefleet
