#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/display/json.h"
#include "tunefleet/v1/job_status.pb.h"
#include "tunefleet/v1/lookup_service.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

// The server's messages as --json shows them. These names are kept for good. A config's values are
// in `order`, and a quantity that is not known is null.
namespace tunefleet::client {

[[nodiscard]] std::vector<std::string> NamesOf(
    const google::protobuf::RepeatedPtrField<v1::Parameter>& parameters);

[[nodiscard]] Json TimeJson(const google::protobuf::Timestamp& time);

[[nodiscard]] Json JobJson(const v1::JobStatus& job, std::span<const std::string> order = {});
[[nodiscard]] Json TrialJson(const v1::Trial& trial, std::span<const std::string> order,
                             bool with_samples);
[[nodiscard]] Json DeviceJson(const v1::Device& device);
[[nodiscard]] Json AgentJson(const v1::AgentStatus& agent);
[[nodiscard]] Json MissJson(const v1::Miss& miss);
[[nodiscard]] Json RevisionJson(const v1::BestKey& key, const v1::BestRevision& revision);
[[nodiscard]] Json LookupJson(const v1::GetBestConfigResponse& response);

// A message's metrics, by name.
[[nodiscard]] Values MetricsOf(const google::protobuf::Map<std::string, double>& metrics);

// The searches of one target and specialization share a cover.
struct SharedCover {
  const v1::SearchStatus* first = nullptr;
  Values common;  // The values that all of their workloads have, if the target has other covers.
};

// The result points into `job`.
[[nodiscard]] std::vector<SharedCover> CoversOf(const v1::JobStatus& job);

}  // namespace tunefleet::client
