#include "core/lookup/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/wire/words.h"

namespace tunefleet::lookup {
namespace {

constexpr std::size_t kMostRefusalBytes = 1500;  // It travels in a gRPC trailer.

constexpr std::size_t kUsualResponseBytes = 1000;

struct Candidate {
  WorkloadDistance distance;
  bool has_other_toolkit = false;
  const Stored* stored = nullptr;

  // The lowest is tried first. The key settles ties, so that every server gives the same answer.
  [[nodiscard]] auto Rank() const {
    return std::tuple(distance, has_other_toolkit, -stored->second.publish_time_s,
                      std::string_view(stored->first));
  }
};

std::string DescribeKey(const BestKey& key) {
  return fmt::format("{} with {} ({})", key.device, key.toolkit,
                     key.workload.empty() ? "no workload" : ToText(key.workload));
}

// Empty if a best of this shape has the names of `workload`, and no others that it must be given.
std::string DescribeOtherNames(const Values& workload, const WorkloadShape& shape) {
  std::vector<std::string> names = shape.axes;
  for (const auto& entry : shape.fixed) names.push_back(entry.first);
  std::ranges::sort(names);
  std::vector<std::string> unknown;
  for (const auto& entry : workload) {
    if (!std::ranges::binary_search(names, entry.first)) unknown.push_back(entry.first);
  }
  if (!unknown.empty()) {
    return fmt::format("its job has no workload value \"{}\", {}{}", fmt::join(unknown, "\" or \""),
                       names.empty() ? std::string("nor any other")
                                     : fmt::format("only \"{}\"", fmt::join(names, "\", \"")),
                       DidYouMean(unknown.front(), names));
  }
  for (const auto& entry : shape.fixed) {
    if (!workload.contains(entry.first)) return fmt::format("\"{}\" has to be given", entry.first);
  }
  return "";
}

std::optional<ConfigFilter> AskingJob(const v1::GetBestConfigRequest& request) {
  return request.has_job() ? std::optional(ConfigFilter(request.job())) : std::nullopt;
}

double ProductOf(const google::protobuf::RepeatedField<std::int64_t>& extents) {
  return std::accumulate(extents.begin(), extents.end(), 1.0, [](double all, std::int64_t extent) {
    return all * static_cast<double>(extent);
  });
}

double ComputeUnitsOf(const Situation& situation) {
  const v1::Value* units = situation.Limit("compute_units");
  return units == nullptr ? 0 : static_cast<double>(units->int_value());
}

// How many blocks run at once follows from the compiled kernel's registers, so all that is known is
// that a unit holds one, and as many as it held when the best was measured. `units` are 0 if
// unknown.
double BlocksKnownToFit(const v1::LaunchGeometry& launch, double units,
                        const v1::LaunchGeometry& measured, double measured_units,
                        Departure departure) {
  const bool has_clusters = !launch.cluster().empty();
  if (departure.in_toolkit || launch.shared_bytes() > measured.shared_bytes() ||
      ProductOf(launch.block()) > ProductOf(measured.block()) ||
      ProductOf(launch.cluster()) != ProductOf(measured.cluster())) {
    return has_clusters ? 0 : units;
  }
  const double blocks = ProductOf(measured.grid());
  if (!has_clusters && measured_units > 0) return std::ceil(blocks / measured_units) * units;
  // A cluster needs its units side by side.
  return !departure.in_device && units >= measured_units ? blocks : 0;
}

bool HasCooperativeLaunch(const v1::Usage& usage) {
  return std::ranges::any_of(usage.steps(),
                             [](const v1::Step& step) { return step.launch().cooperative(); });
}

// Empty if all of its cooperative `launches` are known to start.
std::string FindUnfitGrid(const Stored& stored, const Situation& situation,
                          const Launches& launches, Departure departure) {
  const Entry& entry = stored.second;
  if (!HasCooperativeLaunch(entry.rules->usage())) return "";
  const v1::Best best = Unpack(stored);
  const ValueMap& limits = entry.target->limits();
  const Situation there = {best.config(), best.workload(), limits, limits};
  const Launches measured = entry.rules->Assess(there).launches;
  if (launches.empty() || launches.size() != measured.size()) {
    const bool is_exact = !departure.in_workload && !departure.in_toolkit && !departure.in_device;
    return is_exact ? "" : "the grid of its cooperative launch is not known";
  }
  for (int step = 0; step < launches.size(); ++step) {
    const double blocks = ProductOf(launches[step].grid());
    const double most = BlocksKnownToFit(launches[step], ComputeUnitsOf(situation), measured[step],
                                         ComputeUnitsOf(there), departure);
    if (!launches[step].cooperative() || blocks <= most) continue;
    return fmt::format("its cooperative launch has {:.0f} blocks, and only {:.0f} are known to fit",
                       blocks, most);
  }
  return "";
}

Conditions ConstraintsOf(const auto& rules) {
  Conditions group = {.let = rules.let(), .conditions = {}};
  for (const std::string& text : rules.constraints()) {
    group.conditions.push_back({text, fmt::format("the constraint \"{}\"", text)});
  }
  return group;
}

// For any workload with the names of the situation's: what UsageRules::Assess and FindUnfitGrid ask
// of a fallback's launches.
Conditions LaunchConditions(const Entry& entry, const v1::Best& best, const Situation& situation,
                            Departure departure) {
  const v1::Usage& usage = entry.rules->usage();
  const std::vector<LaunchExpressions> launches = entry.rules->ExpressLaunches(situation);
  Conditions group = {.let = usage.let(), .conditions = {}};
  for (const LaunchExpressions& launch : launches) {
    std::ranges::copy(launch.conditions, std::back_inserter(group.conditions));
  }
  if (!HasCooperativeLaunch(usage)) return group;
  const ValueMap& limits = entry.target->limits();
  const Situation there = {best.config(), best.workload(), limits, limits};
  const Launches measured = entry.rules->Assess(there).launches;
  if (launches.empty() || std::ssize(launches) != measured.size()) return {{}, {{"False", ""}}};
  const double units = ComputeUnitsOf(situation);
  for (int step = 0; step < measured.size(); ++step) {
    const LaunchExpressions& launch = launches[step];
    const v1::LaunchGeometry& known = measured[step];
    if (!known.cooperative()) continue;
    const auto most = [&](Departure how) {
      return ToText(BlocksKnownToFit(known, units, known, ComputeUnitsOf(there), how));
    };
    group.conditions.push_back(
        {fmt::format("{} <= ({} if {} > {} or {} > {} or {} != {} else {})", launch.blocks,
                     most({.in_toolkit = true}), launch.shared_bytes, known.shared_bytes(),
                     launch.threads, ToText(ProductOf(known.block())), launch.cluster_blocks,
                     ToText(ProductOf(known.cluster())), most(departure)),
         "the cooperative launch"});
  }
  return group;
}

class Ranking {
 public:
  Ranking(const Entries& entries, Question question)
      : entries_(entries),
        facts_(question.facts),
        request_(question.request),
        recorded_(question.recorded),
        lookup_{.key = std::move(question.key)},
        job_(AskingJob(request_)),
        view_(entries, KeyPrefix({key().kernel_hash, key().profile}), facts_,
              {.job = job_ ? &*job_ : nullptr,
               .job_name = request_.job_name(),
               .name_owner = question.name_owner,
               .default_config = request_.default_config(),
               .workload = key().workload}) {}

  // For a key whose workload no evidence has.
  [[nodiscard]] std::vector<Fallback> Fallbacks() const {
    if (view_.had_conflict()) {
      throw BadInput("the kernel is tuned for several problems; give a job's name or file");
    }
    std::vector<std::pair<v1::Match, Candidate>> candidates;
    const auto range = Under(entries_, KeyPrefix({key().kernel_hash, key().profile}));
    for (auto next = range.begin(); next != range.end();) {
      const Stored* stored = view_.Choose(next);
      if (stored == nullptr || MatchOf(*stored) == v1::MATCH_UNSPECIFIED) continue;
      candidates.push_back(
          {MatchOf(*stored), {{}, stored->second.target->toolkit() != key().toolkit, stored}});
    }
    std::ranges::sort(candidates, {}, [](const auto& each) { return each.second.Rank(); });
    std::vector<Fallback> fallbacks;
    for (const auto& [match, candidate] : candidates) {
      const Departure departure = {.in_workload = true,
                                   .in_toolkit = candidate.has_other_toolkit,
                                   .in_device = match == v1::MATCH_SIMILAR_DEVICE};
      if (auto fallback = AsFallback(*candidate.stored, match, departure)) {
        fallbacks.push_back(*std::move(fallback));
      }
    }
    return fallbacks;
  }

  Lookup Run() && {
    const std::string text = KeyText(key());
    auto exact = entries_.lower_bound(text);
    if (exact != entries_.end() && exact->first.starts_with(text)) exact_ = view_.Choose(exact);
    lookup_.has_exact_best = exact_ != nullptr;
    const bool served =
        (exact_ != nullptr && Accepts(v1::MATCH_EXACT) && Offer(*exact_, v1::MATCH_EXACT, {})) ||
        OfferAll(v1::MATCH_NEAREST_WORKLOAD,
                 KeyPrefix({key().kernel_hash, key().profile, key().device, key().toolkit})) ||
        OfferAll(v1::MATCH_OTHER_TOOLKIT,
                 KeyPrefix({key().kernel_hash, key().profile, key().device})) ||
        OfferAll(v1::MATCH_SIMILAR_DEVICE, KeyPrefix({key().kernel_hash, key().profile}));
    if (exact_ != nullptr && lookup_.match != v1::MATCH_EXACT) {
      lookup_.has_exact_best = view_.Admits(*exact_);
    }
    if (!served) Refuse();
    return std::move(lookup_);
  }

 private:
  [[nodiscard]] const BestKey& key() const { return lookup_.key; }

  [[nodiscard]] bool Accepts(v1::Match match) const {
    return request_.accept().empty() ||
           std::ranges::find(request_.accept(), match) != request_.accept().end();
  }

  [[nodiscard]] v1::Match MatchOf(const Stored& stored) const {
    const v1::Target& target = *stored.second.target;
    if (&stored == exact_) return v1::MATCH_EXACT;
    if (target.device() == key().device) {
      return target.toolkit() == key().toolkit ? v1::MATCH_NEAREST_WORKLOAD
                                               : v1::MATCH_OTHER_TOOLKIT;
    }
    const std::string& given = request_.target().architecture();
    const std::string& architecture = given.empty() ? recorded_.architecture() : given;
    return !architecture.empty() && architecture == target.architecture() ? v1::MATCH_SIMILAR_DEVICE
                                                                          : v1::MATCH_UNSPECIFIED;
  }

  // Offers the bests under `prefix` that are this kind of match, nearest first, until one suits.
  bool OfferAll(v1::Match match, const std::string& prefix) {
    if (!Accepts(match) || !view_.refusal().empty()) return false;
    std::vector<Candidate> candidates;
    for (const Stored& stored : Under(entries_, prefix)) {
      if (MatchOf(stored) != match) continue;
      const Entry& entry = stored.second;
      if (const auto distance = DistanceTo(key().workload, *entry.shape, entry.coordinates)) {
        candidates.push_back({*distance, entry.target->toolkit() != key().toolkit, &stored});
      }
    }
    // A heap, since the first nearly always suits.
    const auto later = [](const Candidate& a, const Candidate& b) { return a.Rank() > b.Rank(); };
    std::ranges::make_heap(candidates, later);
    for (; !candidates.empty(); candidates.pop_back()) {
      std::ranges::pop_heap(candidates, later);
      const Candidate& nearest = candidates.back();
      auto first = entries_.lower_bound(WithoutId(nearest.stored->first));
      if (view_.Choose(first) != nearest.stored) continue;
      const Departure departure = {.in_workload = nearest.distance != WorkloadDistance(),
                                   .in_toolkit = nearest.has_other_toolkit,
                                   .in_device = match == v1::MATCH_SIMILAR_DEVICE};
      if (Offer(*nearest.stored, match, departure)) return true;
    }
    return false;
  }

  // Its own. Or, if it has had no such checks, that of another best with its config, on a workload
  // that it could serve.
  [[nodiscard]] std::optional<v1::NeighbourCheck> FindFailedNeighbour(
      const Stored& stored, const ValueMap& config) const {
    const Entry& entry = stored.second;
    if (entry.is_exact_only) return Unpack(stored).failed_neighbour();
    if (entry.has_passed_neighbours || facts_ == nullptr || !facts_->HasEvidenceAbout(config)) {
      return std::nullopt;
    }
    for (const Stored& other : Under(entries_, KeyPrefix({key().kernel_hash, key().profile}))) {
      if (!other.second.is_exact_only) continue;
      const v1::Best best = Unpack(other);
      const ValueMap& workload = best.failed_neighbour().workload();
      if (FromProto(best.config()) == FromProto(config) && CouldServe(entry, config, workload)) {
        return best.failed_neighbour();
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool CouldServe(const Entry& entry, const ValueMap& config,
                                const ValueMap& workload) const {
    if (!DistanceTo(FromProto(workload), *entry.shape, entry.coordinates)) return false;
    const Situation there = {config, workload, entry.target->limits(), entry.target->limits()};
    Assessment assessment = entry.rules->Assess(there);
    view_.Restrict(entry, there, assessment);
    return assessment.objection.empty();
  }

  // The workloads like its own on which it failed, although its constraints allow them.
  [[nodiscard]] std::vector<Values> UnexplainedFailures(const Entry& entry,
                                                        const ValueMap& config) const {
    std::vector<Values> failures;
    if (facts_ == nullptr) return failures;
    for (const Values& workload : facts_->FailuresOf(config)) {
      if (workload.size() == entry.shape->axes.size() + entry.shape->fixed.size() &&
          CouldServe(entry, config, ToProto(workload))) {
        failures.push_back(workload);
      }
    }
    return failures;
  }

  // Empty unless the caller is nearer to one of those than to where it was tuned.
  [[nodiscard]] std::string FindNearerFailure(const Entry& entry, const ValueMap& config) const {
    const WorkloadShape& shape = *entry.shape;
    for (const Values& failure : UnexplainedFailures(entry, config)) {
      if (DistanceTo(key().workload, shape, shape.Coordinates(failure)) <
          DistanceTo(key().workload, shape, entry.coordinates)) {
        return fmt::format("{} failed for {}, which is nearer than where it was tuned",
                           ToText(FromProto(config)), ToText(failure));
      }
    }
    return "";
  }

  // What speaks against it as a fallback, beside its rules. Empty if nothing does.
  [[nodiscard]] std::string FindEvidence(const Stored& stored, const ValueMap& config,
                                         Departure departure) const {
    const ConfigFilter* job = view_.JobOf(stored.second);
    const bool has_requirements = job != nullptr && !job->rules().require().empty();
    std::string evidence =
        facts_ == nullptr ? "" : facts_->FindEvidence(config, key(), departure, has_requirements);
    if (!evidence.empty()) return evidence;
    if (!view_.OtherConstraints(stored.second).empty() && !view_.Admits(stored)) {
      return "the constraints no longer allow it where it was tuned";
    }
    const std::optional<v1::NeighbourCheck> failed = FindFailedNeighbour(stored, config);
    if (!failed) return "";
    return fmt::format("{} serves only where it was tuned, since it ended as {} for {}",
                       ToText(FromProto(config)), ToWord(failed->status()),
                       ToText(FromProto(failed->workload())));
  }

  // Nothing if Offer would turn it down for any workload.
  [[nodiscard]] std::optional<Fallback> AsFallback(const Stored& stored, v1::Match match,
                                                   Departure departure) const {
    const Entry& entry = stored.second;
    Fallback fallback = {.best = Unpack(stored), .match = match};
    const ValueMap& config = fallback.best.config();
    // Without a workload, only constraints that read none can object.
    const ValueMap no_workload;
    const v1::Target& own = match == v1::MATCH_SIMILAR_DEVICE ? recorded_ : *entry.target;
    fallback.limits = request_.target().limits();
    fallback.limits.insert(own.limits().begin(), own.limits().end());
    const Situation anywhere = {config, no_workload, fallback.limits, fallback.limits};
    Assessment assessment = entry.rules->Assess(anywhere);
    view_.Restrict(entry, anywhere, assessment);
    if (!Accepts(match) || !assessment.objection.empty() ||
        !view_.IsKnownToMeetRequirements(entry, fallback.best) ||
        !FindEvidence(stored, config, departure).empty()) {
      return std::nullopt;
    }
    fallback.failures = UnexplainedFailures(entry, config);
    *fallback.best.mutable_target() = *entry.target;
    *fallback.best.mutable_usage() = entry.rules->usage();
    fallback.conditions.push_back(ConstraintsOf(entry.rules->usage()));
    for (const ConfigFilter* job : view_.OtherConstraints(entry)) {
      fallback.conditions.push_back(ConstraintsOf(job->rules()));
    }
    const Situation situation = {config, request_.workload(), fallback.limits, fallback.limits};
    fallback.conditions.push_back(LaunchConditions(entry, fallback.best, situation, departure));
    return fallback;
  }

  // Makes it the answer if it suits the caller.
  bool Offer(const Stored& stored, v1::Match match, Departure departure) {
    const Entry& entry = stored.second;
    std::string encoded = EncodeConfig(entry);
    v1::GetBestConfigResponse part;
    part.ParseFromString(encoded);
    const v1::Target& own = match == v1::MATCH_SIMILAR_DEVICE ? recorded_ : *entry.target;
    const Situation situation = {part.config(), request_.workload(), request_.target().limits(),
                                 own.limits()};
    Assessment assessment = entry.rules->Assess(situation);
    view_.Restrict(entry, situation, assessment);
    // An exact match ran on this very workload and target, so it has the benefit of a doubt.
    if (assessment.objection.empty() && match != v1::MATCH_EXACT) {
      assessment.objection = assessment.doubt.empty()
                                 ? FindEvidence(stored, part.config(), departure)
                                 : assessment.doubt;
    }
    if (assessment.objection.empty() && departure.in_workload) {
      assessment.objection = FindNearerFailure(entry, part.config());
    }
    if (assessment.objection.empty()) {
      assessment.objection = FindUnfitGrid(stored, situation, assessment.launches, departure);
    }
    if (!assessment.objection.empty()) {
      if (first_objection_.empty()) first_objection_ = std::move(assessment.objection);
      return false;
    }
    part.clear_config();
    part.set_match(match);
    if (const ConfigFilter* job = view_.JobOf(entry)) *part.mutable_fixed() = job->rules().fixed();
    part.set_by_default_config(view_.is_by_default_config());
    *part.mutable_launches() = std::move(assessment.launches);
    encoded.reserve(kUsualResponseBytes);
    part.AppendToString(&encoded);
    AppendBest(stored, encoded);
    lookup_.encoded = std::move(encoded);
    lookup_.match = match;
    return true;
  }

  // The best for this asker that comes nearest to what it asks, or null.
  [[nodiscard]] const Stored* FindExample(const std::string& prefix) const {
    const Stored* example = nullptr;
    std::tuple<bool, bool, bool, WorkloadDistance, bool> least;
    std::map<const WorkloadShape*, bool> has_other_names;
    const auto range = Under(entries_, prefix);
    for (auto next = range.begin(); next != range.end();) {
      const Stored* stored = view_.Choose(next);
      if (stored == nullptr) continue;
      const Entry& entry = stored->second;
      const auto [names, is_new] = has_other_names.try_emplace(entry.shape.get());
      if (is_new) names->second = !DescribeOtherNames(key().workload, *entry.shape).empty();
      const auto distance = DistanceTo(key().workload, *entry.shape, entry.coordinates);
      const std::tuple rank(names->second, !distance, entry.target->device() != key().device,
                            distance.value_or(WorkloadDistance()),
                            entry.target->toolkit() != key().toolkit);
      if (example != nullptr && rank >= least) continue;
      example = stored;
      least = rank;
    }
    return example;
  }

  [[nodiscard]] std::string FindCause(const std::string& prefix) const {
    if (!view_.refusal().empty()) return view_.refusal();
    if (!first_objection_.empty()) return "for the nearest, " + first_objection_;
    const Stored* other = FindExample(prefix);
    if (other == nullptr) return "its bests are for other problems or other rules";
    std::string names = DescribeOtherNames(key().workload, *other->second.shape);
    if (!names.empty()) return names;
    v1::Best example = Unpack(*other);
    *example.mutable_target() = *other->second.target;
    return "the nearest is for " + DescribeKey(KeyOf(example));
  }

  void Refuse() {
    const std::string prefix = KeyPrefix({key().kernel_hash, key().profile});
    std::string refusal;
    if (Under(entries_, prefix).empty()) {
      refusal = lookup_.cause =
          fmt::format("kernel {} has no best for profile {}", key().kernel_hash, key().profile);
    } else {
      lookup_.cause = FindCause(prefix);
      refusal = fmt::format("no best of kernel {} suits {}; {}", key().kernel_hash,
                            DescribeKey(key()), lookup_.cause);
    }
    lookup_.refusal = CleanText(refusal, kMostRefusalBytes);
  }

  const Entries& entries_;
  const KernelFacts* facts_;
  const v1::GetBestConfigRequest& request_;
  const v1::Target& recorded_;
  Lookup lookup_;
  const std::optional<ConfigFilter> job_;
  const View view_;
  const Stored* exact_ = nullptr;
  std::string first_objection_;
};

}  // namespace

Lookup FindNearest(const Entries& entries, Question question) {
  return Ranking(entries, std::move(question)).Run();
}

std::vector<Fallback> ListFallbacks(const Entries& entries, Question question) {
  question.key.workload = {{"no such name", true}};
  return Ranking(entries, std::move(question)).Fallbacks();
}

}  // namespace tunefleet::lookup
