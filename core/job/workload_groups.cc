#include "core/job/workload_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

std::vector<double> WeightsOf(const v1::Job& job, std::size_t workload_count) {
  std::vector<double> weights(job.weights().begin(), job.weights().end());
  if (weights.empty()) {
    weights.assign(workload_count, 1);
  } else if (job.winner() != v1::WINNER_SHARED && job.winner() != v1::WINNER_AT_MOST) {
    throw BadInput("`weights` needs `winner: shared` or `winner: {at_most: K}`", "weights");
  } else if (weights.size() != workload_count) {
    throw BadInput(
        fmt::format("there are {} weights for {} workloads", weights.size(), workload_count),
        "weights");
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(sum) || sum <= 0 || std::ranges::min(weights) < 0) {
    throw BadInput("weights must be finite and at least 0, and not all 0", "weights");
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

Values WorkloadAt(const v1::Job& job, std::size_t index) {
  if (job.workloads().empty()) return {};
  const std::string field = job_checks::ItemField("workloads", index);
  const auto& given = job.workloads(static_cast<int>(index)).values();
  job_checks::RequireAtMost(given.size(), kMaxWorkloadNames, "names in a workload", field);
  Values workload;
  for (const auto& [name, value] : given) workload[name] = job_checks::PassableValue(value, field);
  return workload;
}

WorkloadGroup RunTimeWorkloads(const v1::Job& job, std::size_t count) {
  const std::vector<double> weights = WeightsOf(job, count);
  WorkloadGroup all;
  std::map<Values, std::size_t> positions;
  for (std::size_t i = 0; i < count; ++i) {
    const Values workload = WorkloadAt(job, i);
    if (i > 0 &&
        !std::ranges::equal(std::views::keys(workload), std::views::keys(all.workloads[0]))) {
      throw BadInput(fmt::format("every workload needs the same names, but the first is {} and "
                                 "this one is {}",
                                 job_checks::Quoted(ToText(all.workloads[0])),
                                 job_checks::Quoted(ToText(workload))),
                     job_checks::ItemField("workloads", i));
    }
    const auto [position, is_new] = positions.emplace(workload, all.workloads.size());
    if (is_new) {
      all.workloads.push_back(workload);
      all.weights.push_back(0);
    }
    all.weights[position->second] += weights[i];
  }
  return all;
}

std::vector<Values> Specializations(const std::vector<Parameter>& specialize) {
  std::vector<Values> crossed(1);
  for (const Parameter& axis : specialize) {
    std::vector<Values> wider;
    for (const Values& values : crossed) {
      for (const Value& value : axis.values) wider.emplace_back(values)[axis.name] = value;
    }
    crossed = std::move(wider);
  }
  return crossed;
}

}  // namespace

std::vector<WorkloadGroup> GroupWorkloads(const v1::Job& job,
                                          const std::vector<Parameter>& specialize) {
  job_checks::RequireKnown(job.winner(), "winner");
  const std::size_t count = std::max(job.workloads().size(), 1);
  std::uint64_t total = count;
  for (const Parameter& axis : specialize) total = SaturatingProduct(total, axis.values.size());
  job_checks::RequireAtMost(total, kMaxWorkloads,
                            specialize.empty() ? "workloads" : "workloads times specializations",
                            count > 1 ? "workloads" : "specialize");

  const WorkloadGroup run_time = RunTimeWorkloads(job, count);
  std::vector<WorkloadGroup> groups;
  const std::vector<Values> specializations = Specializations(specialize);
  for (const Values& specialization : specializations) {
    WorkloadGroup all = run_time;
    all.share = 1 / static_cast<double>(specializations.size());
    for (Values& workload : all.workloads) {
      workload.insert(specialization.begin(), specialization.end());
    }
    if (job.winner() == v1::WINNER_SHARED) {
      groups.push_back(std::move(all));
      continue;
    }
    for (std::size_t w = 0; w < all.workloads.size(); ++w) {
      groups.push_back(
          {.workloads = {all.workloads[w]}, .weights = {1}, .share = all.share * all.weights[w]});
    }
  }
  return groups;
}

}  // namespace tunefleet
