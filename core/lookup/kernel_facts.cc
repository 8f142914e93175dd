#include "core/lookup/kernel_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/wire/words.h"

namespace tunefleet::lookup {
namespace {

// A caller who leaves a name out may mean any value.
bool MayMean(const Values& asked, const Values& workload) {
  return std::ranges::all_of(asked, [&](const auto& entry) {
    const auto value = workload.find(entry.first);
    return value != workload.end() && Alike(value->second, entry.second);
  });
}

std::string DescribeEvidence(v1::TrialStatus status) {
  if (status == v1::TRIAL_STATUS_UNSPECIFIED) return "was revoked";
  return status == v1::TRIAL_STATUS_OK ? "broke a requirement" : "ended as " + ToWord(status);
}

}  // namespace

KernelFacts::KernelFacts(const v1::KernelRules& rules) {
  series_.reserve(rules.series_size());
  for (const v1::Series& series : rules.series()) {
    series_.push_back({.id = series.id(),
                       .owner = series.owner(),
                       .job_id = series.job_id(),
                       .has_published = series.has_published(),
                       .first_best_id = series.first_best_id(),
                       .filter = ConfigFilter(series.rules())});
  }
  for (const KnownSeries& series : series_) by_id_.push_back(&series);
  std::ranges::sort(by_id_, {}, &KnownSeries::id);

  const auto name_of = [](const KnownSeries& series) {
    return std::tuple(series.owner, series.rules().name(), series.rules().profile());
  };
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places;
  for (const KnownSeries& series : series_) {
    if (series.has_published) places.try_emplace(name_of(series), places.size());
  }
  names_.resize(places.size());
  for (KnownSeries& series : series_) {
    const auto place = places.find(name_of(series));
    if (place == places.end()) continue;
    series.name_index = place->second;
    names_[place->second].push_back(&series);
  }
  for (Name& name : names_) {
    std::ranges::stable_sort(name, std::greater(), &KnownSeries::job_id);
    // Other arguments may be a slip, so they count only once they have given a best.
    const KnownSeries* proven = *std::ranges::find_if(name, &KnownSeries::has_published);
    std::erase_if(name, [proven](const KnownSeries* series) {
      return !series->has_published && !SameForm(series->rules(), proven->rules());
    });
  }

  for (const v1::Evidence& each : rules.evidence()) {
    evidence_[FromProto(each.config())].push_back(
        {each.device(), each.toolkit(), FromProto(each.workload()), each.status()});
  }
  if (rules.has_asker()) asker_.emplace(rules.asker());
}

v1::KernelRules KernelFacts::ToProto() const {
  v1::KernelRules rules;
  for (const KnownSeries& known : series_) {
    v1::Series& series = *rules.add_series();
    series.set_id(known.id);
    series.set_owner(known.owner);
    series.set_job_id(known.job_id);
    series.set_has_published(known.has_published);
    series.set_first_best_id(known.first_best_id);
    *series.mutable_rules() = known.rules();
  }
  for (const auto& [config, list] : evidence_) {
    for (const Evidence& known : list) {
      v1::Evidence& evidence = *rules.add_evidence();
      *evidence.mutable_config() = tunefleet::ToProto(config);
      evidence.set_device(known.device);
      evidence.set_toolkit(known.toolkit);
      *evidence.mutable_workload() = tunefleet::ToProto(known.workload);
      evidence.set_status(known.status);
    }
  }
  if (asker_) *rules.mutable_asker() = asker_->rules();
  return rules;
}

const KnownSeries* KernelFacts::FindSeries(std::int64_t id) const {
  const auto found = std::ranges::lower_bound(by_id_, id, {}, &KnownSeries::id);
  return found != by_id_.end() && (*found)->id == id ? *found : nullptr;
}

std::set<Values> KernelFacts::FailuresOf(const ValueMap& config) const {
  std::set<Values> workloads;
  if (!HasEvidenceAbout(config)) return workloads;
  for (const Evidence& each : evidence_.at(FromProto(config))) {
    if (each.status == v1::TRIAL_STATUS_WRONG_RESULT || each.status == v1::TRIAL_STATUS_CRASHED) {
      workloads.insert(each.workload);
    }
  }
  return workloads;
}

std::string KernelFacts::FindEvidence(const ValueMap& config, const BestKey& asked,
                                      Departure departure, bool has_requirements) const {
  if (evidence_.empty()) return "";
  const auto known = evidence_.find(FromProto(config));
  if (known == evidence_.end()) return "";
  for (const Evidence& each : known->second) {
    if (each.status == v1::TRIAL_STATUS_OK && !has_requirements) continue;
    const bool on_device = each.device == asked.device;
    const bool with_toolkit = each.toolkit == asked.toolkit;
    if ((departure.in_device && on_device) || (departure.in_toolkit && with_toolkit) ||
        ((departure.in_workload || (on_device && with_toolkit)) &&
         MayMean(asked.workload, each.workload))) {
      return fmt::format("{} {} on {} with {}{}", ToText(known->first),
                         DescribeEvidence(each.status), each.device, each.toolkit,
                         each.workload.empty() ? "" : " for " + ToText(each.workload));
    }
  }
  return "";
}

}  // namespace tunefleet::lookup
