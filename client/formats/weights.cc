#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "client/formats/sections.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

// CCCL's weights for values in rising order of importance: points on the distribution function of
// an exponential, from its 60th percentile towards its 99.9th.
std::vector<double> ImportanceWeights(std::size_t count) {
  const double first = -std::log(0.4);
  const double step = (-std::log(0.001) - first) / static_cast<double>(count);
  std::vector<double> weights(count);
  for (std::size_t i = 0; i < count; ++i) {
    weights[i] = 1 - std::exp(-(first + static_cast<double>(i) * step));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

void RequireImportance(const Field& field) {
  if (field.is_scalar() && !field.is_null() && field.AsWord() == "importance") return;
  field.RefuseAsNot("a list of numbers, or `importance`");
}

// `things` is for the message.
std::vector<double> WeightsFor(const Field& field, std::size_t count, std::string_view things) {
  if (!field.is_list()) {
    RequireImportance(field);
    return ImportanceWeights(count);
  }
  std::vector<double> weights;
  for (const Field& item : field.Items(kMaxWorkloads)) {
    weights.push_back(item.AsDouble());
    if (weights.back() < 0) item.RefuseAsNot("a weight of at least 0");
  }
  if (weights.size() != count) {
    field.Refuse(fmt::format("there are {} weights for {} {}", weights.size(), count, things));
  }
  return weights;
}

// Multiplies each workload's weight by that of its value for `name`.
void WeighAxis(const std::string& name, const Field& field, const v1::Job& job,
               std::vector<double>& weights) {
  std::map<Value, std::size_t> ranks;
  std::vector<std::size_t> rank_of_workload;
  for (const v1::Workload& workload : job.workloads()) {
    const auto value = workload.values().find(name);
    if (value == workload.values().end()) {
      std::vector<std::string> known;
      for (const auto& [other, unused] : FromProto(workload.values())) known.push_back(other);
      job_checks::RefuseUnknown("name in `workloads`", name, known, field.path());
    }
    rank_of_workload.push_back(ranks.emplace(FromProto(value->second), ranks.size()).first->second);
  }
  const std::vector<double> by_rank = WeightsFor(field, ranks.size(), "values of " + name);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= by_rank[rank_of_workload[i]];
}

}  // namespace

std::vector<double> ReadWeights(const Field& field, bool are_crossed, const v1::Job& job) {
  const auto count = static_cast<std::size_t>(job.workloads().size());
  if (count == 0) field.Refuse("there are no `workloads` to weigh");
  std::vector<double> weights(count, 1);
  if (field.is_map()) {
    for (const Field& axis : field.Entries()) WeighAxis(axis.key(), axis, job, weights);
  } else if (field.is_scalar() && are_crossed) {
    for (const auto& [name, unused] : FromProto(job.workloads(0).values())) {
      WeighAxis(name, field, job, weights);
    }
  } else {
    weights = WeightsFor(field, count, "workloads");
  }
  return weights;
}

}  // namespace tunefleet::formats
