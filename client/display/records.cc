#include "client/display/records.h"

#include <algorithm>
#include <map>

#include "client/display/phrases.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

// The contract has 0 for a time or a speed-up that is not known.
Json IfKnown(double quantity) { return quantity > 0 ? Json(quantity) : Json(); }

Json IfGiven(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ReplacedJson(const v1::ReplacedBest& replaced, std::span<const std::string> order) {
  return Json::Object()
      .Set("config", Json::Of(FromProto(replaced.config()), order))
      .Set("time_ms", IfKnown(replaced.time_ms()))
      .Set("job_id", replaced.job_id())
      .Set("reason", replaced.reason());
}

Json CountsJson(const v1::TrialCounts& counts) {
  return Json::Object()
      .Set("measured", counts.measured())
      .Set("reused", counts.reused())
      .Set("failed", counts.failed())
      .Set("planned", counts.planned());
}

Json ContenderJson(const v1::JobStatus& job, const v1::Contender& contender,
                   std::span<const std::string> order) {
  return Json::Object()
      .Set("config", Json::Of(FromProto(contender.config()), order))
      .Set("time_ms", IfKnown(contender.time_ms()))
      .Set("speedup", IfKnown(contender.speedup()))
      .Set("worst_speedup", IfKnown(contender.worst_speedup()))
      .Set("best_speedup", IfKnown(contender.best_speedup()))
      .Set("objective", contender.objective())
      .Set("second_objective",
           job.second_objective().empty() ? Json() : Json(contender.second_objective()));
}

Json ResultJson(const v1::SearchStatus& search, const v1::Result& result,
                std::span<const std::string> order) {
  const v1::Measurement& measurement = result.measurement();
  return Json::Object()
      .Set("device", search.device())
      .Set("toolkit", search.toolkit())
      .Set("workload", Json::Of(FromProto(result.workload())))
      .Set("config", Json::Of(FromProto(result.config()), order))
      .Set("time_ms", IfKnown(measurement.time_ms()))
      .Set("time_low_ms", IfKnown(measurement.time_low_ms()))
      .Set("time_high_ms", IfKnown(measurement.time_high_ms()))
      .Set("baseline_ms", IfKnown(result.baseline_ms()))
      .Set("speedup", IfKnown(result.speedup()))
      .Set("verified", ToWord(result.verified()))
      .Set("metrics", Json::Of(MetricsOf(measurement.metrics())))
      .Set("profile", result.profile())
      .Set("served", result.served())
      .Set("replaced", result.has_replaced() ? ReplacedJson(result.replaced(), order) : Json())
      .Set("unverified", IfGiven(measurement.unverified()))
      .Set("exact_only", IfGiven(result.exact_only()))
      .Set("note", IfGiven(result.note()));
}

Json SearchJson(const v1::JobStatus& job, const v1::SearchStatus& search,
                std::span<const std::string> order) {
  Json workloads = Json::List();
  for (const auto& workload : search.workloads())
    workloads.Add(Json::Of(FromProto(workload.values())));
  Json finalists = Json::List();
  for (const auto& finalist : search.finalists())
    finalists.Add(ContenderJson(job, finalist, order));
  Json front = Json::List();
  for (const auto& member : search.front()) front.Add(ContenderJson(job, member, order));
  return Json::Object()
      .Set("device", search.device())
      .Set("toolkit", search.toolkit())
      .Set("workloads", workloads)
      .Set("state", ToWord(search.state()))
      .Set("message", search.message())
      .Set("trials", CountsJson(search.trials()))
      .Set("baseline", Json::Of(FromProto(search.baseline()), order))
      .Set("warm_start", Json::ListOf(search.warm_start()))
      .Set("leader", search.has_leader() ? ContenderJson(job, search.leader(), order) : Json())
      .Set("finalists", finalists)
      .Set("front", front);
}

Json CoverJson(const SharedCover& cover) {
  const v1::SearchStatus& search = *cover.first;
  Json scores = Json::List();
  for (const v1::CoverScore& score : search.cover()) {
    scores.Add(Json::Object()
                   .Set("configs", score.configs())
                   .Set("mean", score.mean())
                   .Set("worst", score.worst()));
  }
  return Json::Object()
      .Set("device", search.device())
      .Set("toolkit", search.toolkit())
      .Set("workload", Json::Of(cover.common))
      .Set("scores", scores);
}

Json GeometryJson(const v1::LaunchGeometry& launch) {
  Json threads = Json::List();
  for (int i = 0; i < launch.grid_size() && i < launch.block_size(); ++i) {
    std::int64_t count = 0;
    threads.Add(__builtin_mul_overflow(launch.grid(i), launch.block(i), &count) ? Json()
                                                                                : Json(count));
  }
  return Json::Object()
      .Set("entry", launch.entry())
      .Set("block", Json::ListOf(launch.block()))
      .Set("grid", Json::ListOf(launch.grid()))
      .Set("threads", threads)
      .Set("shared_bytes", launch.shared_bytes())
      .Set("cluster", Json::ListOf(launch.cluster()))
      .Set("cooperative", launch.cooperative());
}

// Of a BestKey or a Miss.
template <typename Key>
Json KeyJson(const Key& key) {
  return Json::Object()
      .Set("kernel_hash", key.kernel_hash())
      .Set("device", key.device())
      .Set("toolkit", key.toolkit())
      .Set("workload", Json::Of(FromProto(key.workload())))
      .Set("profile", key.profile());
}

Json& SetBestFields(Json& object, const v1::Best& best) {
  return object.Set("time_ms", IfKnown(best.time_ms()))
      .Set("device", best.target().device())
      .Set("toolkit", best.target().toolkit())
      .Set("workload", Json::Of(FromProto(best.workload())))
      .Set("time_low_ms", IfKnown(best.time_low_ms()))
      .Set("time_high_ms", IfKnown(best.time_high_ms()))
      .Set("speedup", IfKnown(best.speedup()))
      .Set("verified", ToWord(best.verified()))
      .Set("metrics", Json::Of(MetricsOf(best.metrics())))
      .Set("kernel_hash", best.kernel_hash())
      .Set("profile", best.profile())
      .Set("revision", best.revision())
      .Set("job_id", best.job_id())
      .Set("job_name", best.job_name())
      .Set("exact_only", best.has_failed_neighbour())
      .Set("publish_time", TimeJson(best.publish_time()));
}

}  // namespace

std::vector<std::string> NamesOf(
    const google::protobuf::RepeatedPtrField<v1::Parameter>& parameters) {
  std::vector<std::string> names;
  for (const v1::Parameter& parameter : parameters) names.push_back(parameter.name());
  return names;
}

Values MetricsOf(const google::protobuf::Map<std::string, double>& metrics) {
  return {metrics.begin(), metrics.end()};
}

Json TimeJson(const google::protobuf::Timestamp& time) {
  return time.seconds() == 0 ? Json() : Json(UtcText(FromProto(time)));
}

std::vector<SharedCover> CoversOf(const v1::JobStatus& job) {
  std::vector<SharedCover> covers;
  // By device and toolkit, and then by the scores: an index into `covers`.
  std::map<std::pair<std::string, std::string>, std::map<std::string, std::size_t>> targets;
  for (const v1::SearchStatus& search : job.searches()) {
    if (search.cover().empty()) continue;
    std::string scores;
    for (const v1::CoverScore& score : search.cover()) scores += score.SerializeAsString();
    const Values workload =
        search.workloads().empty() ? Values() : FromProto(search.workloads(0).values());
    const auto [place, is_new] =
        targets[{search.device(), search.toolkit()}].try_emplace(scores, covers.size());
    if (is_new) covers.push_back({.first = &search, .common = workload});
    std::erase_if(covers[place->second].common,
                  [&](const auto& entry) { return std::ranges::count(workload, entry) == 0; });
  }
  for (const auto& [target, places] : targets) {
    if (places.size() == 1) covers[places.begin()->second].common.clear();
  }
  return covers;
}

Json JobJson(const v1::JobStatus& job, std::span<const std::string> order) {
  Json covers = Json::List();
  for (const SharedCover& cover : CoversOf(job)) covers.Add(CoverJson(cover));
  Json results = Json::List();
  Json searches = Json::List();
  for (const v1::SearchStatus& search : job.searches()) {
    searches.Add(SearchJson(job, search, order));
    for (const v1::Result& result : search.results())
      results.Add(ResultJson(search, result, order));
  }
  return Json::Object()
      .Set("id", job.id())
      .Set("name", job.name())
      .Set("state", ToWord(job.state()))
      .Set("kernel_hash", job.kernel_hash())
      .Set("results", results)
      .Set("covers", covers)
      .Set("trials", CountsJson(job.trials()))
      .Set("message", job.message())
      .Set("waiting_for", job.waiting_for())
      .Set("notes", Json::ListOf(job.notes()))
      .Set("objective", job.objective())
      .Set("second_objective", IfGiven(job.second_objective()))
      .Set("imported", job.imported())
      .Set("priority", job.priority())
      .Set("submitter", job.submitter())
      .Set("submit_time", TimeJson(job.submit_time()))
      .Set("start_time", TimeJson(job.start_time()))
      .Set("finish_time", TimeJson(job.finish_time()))
      .Set("search_count", std::max<std::int64_t>(job.search_count(), job.searches_size()))
      .Set("searches", searches);
}

Json TrialJson(const v1::Trial& trial, std::span<const std::string> order, bool with_samples) {
  const v1::Measurement& measurement = trial.measurement();
  const auto if_ok = [&](double time_ms) {
    return measurement.status() == v1::TRIAL_STATUS_OK && measurement.time_ms() > 0 ? Json(time_ms)
                                                                                    : Json();
  };
  Json object = Json::Object();
  object.Set("device", trial.device())
      .Set("toolkit", trial.toolkit())
      .Set("workload", Json::Of(FromProto(trial.workload())))
      .Set("config", Json::Of(FromProto(trial.config()), order))
      .Set("status", ToWord(measurement.status()))
      .Set("message", measurement.message())
      .Set("time_ms", if_ok(measurement.time_ms()))
      .Set("time_low_ms", if_ok(measurement.time_low_ms()))
      .Set("time_high_ms", if_ok(measurement.time_high_ms()))
      .Set("samples", measurement.sample_count())
      .Set("dropped_samples", measurement.dropped_samples())
      .Set("metrics", Json::Of(MetricsOf(measurement.metrics())))
      .Set("compile_ms", measurement.compile_ms())
      .Set("output", measurement.output())
      .Set("reused", trial.reused())
      .Set("host", trial.host())
      .Set("device_uuid", trial.device_uuid())
      .Set("driver", trial.driver())
      .Set("finish_time", TimeJson(trial.finish_time()));
  if (with_samples) object.Set("samples_ms", Json::ListOf(measurement.samples_ms()));
  return object;
}

Json DeviceJson(const v1::Device& device) {
  const v1::Target& target = device.target();
  return Json::Object()
      .Set("device", target.device())
      .Set("toolkit", target.toolkit())
      .Set("architecture", target.architecture())
      .Set("backend", target.backend())
      .Set("kind", ToWord(target.kind()))
      .Set("uuid", device.uuid())
      .Set("driver", device.driver())
      .Set("languages", Json::ListOf(device.languages()))
      .Set("out_of_service", IfGiven(device.out_of_service()))
      .Set("limits", Json::Of(FromProto(target.limits())));
}

Json AgentJson(const v1::AgentStatus& agent) {
  Json devices = Json::List();
  for (const v1::Device& device : agent.devices()) devices.Add(DeviceJson(device));
  return Json::Object()
      .Set("id", agent.id())
      .Set("host", agent.host())
      .Set("version", agent.version())
      .Set("devices", devices)
      .Set("allow", Json::ListOf(agent.allow()))
      .Set("leases", agent.leases())
      .Set("connect_time", TimeJson(agent.connect_time()));
}

Json MissJson(const v1::Miss& miss) {
  return KeyJson(miss)
      .Set("count", miss.count())
      .Set("last_time", TimeJson(miss.last_time()))
      .Set("job_id", miss.job_id() > 0 ? Json(miss.job_id()) : Json());
}

Json RevisionJson(const v1::BestKey& key, const v1::BestRevision& revision) {
  const v1::Best& best = revision.best();
  const std::vector<std::string> order = NamesOf(best.usage().parameters());
  const bool serves = revision.has_best();
  const bool revokes =
      revision.change() == v1::BEST_CHANGE_REVOKED || revision.change() == v1::BEST_CHANGE_LIFTED;
  return KeyJson(key)
      .Set("best_id", key.best_id())
      .Set("revision", revision.revision())
      .Set("change", ToWord(revision.change()))
      .Set("change_time", TimeJson(revision.change_time()))
      .Set("config", serves ? Json::Of(FromProto(best.config()), order) : Json())
      .Set("time_ms", IfKnown(best.time_ms()))
      .Set("speedup", IfKnown(best.speedup()))
      .Set("verified", serves ? Json(ToWord(best.verified())) : Json())
      .Set("job_id", serves ? Json(best.job_id()) : Json())
      .Set("revoked_config", revokes ? Json::Of(FromProto(revision.revoked_config())) : Json())
      .Set("reason", revision.reason());
}

Json LookupJson(const v1::GetBestConfigResponse& response) {
  Json launch = response.launches().empty() ? Json::Object() : GeometryJson(response.launches(0));
  if (response.launches_size() > 1) {
    Json steps = Json::List();
    for (const v1::LaunchGeometry& step : response.launches()) steps.Add(GeometryJson(step));
    launch.Set("steps", steps);
  }
  Json object = Json::Object();
  object
      .Set("config",
           Json::Of(FromProto(response.config()), NamesOf(response.best().usage().parameters())))
      .Set("match", ToWord(response.match()))
      .Set("launch", launch);
  return SetBestFields(object, response.best());
}

}  // namespace tunefleet::client
