#pragma once

#include <span>
#include <string>

#include "tunefleet/v1/lookup_service.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

// The server's lists, for people. Each is empty if its list is.
namespace tunefleet::client {

[[nodiscard]] std::string JobsTable(std::span<const v1::JobStatus> jobs);

// A line for each device.
[[nodiscard]] std::string AgentsTable(std::span<const v1::AgentStatus> agents);

// A table for each kernel and target.
[[nodiscard]] std::string MissesTable(std::span<const v1::Miss> misses);

// A table for each key.
[[nodiscard]] std::string HistoryText(
    std::span<const v1::ListBestRevisionsResponse::Entry> entries);

// "n=512 on NVIDIA A100, nvrtc 13.0", and the profile unless it is time_ms.
[[nodiscard]] std::string BestKeyText(const v1::BestKey& key);

}  // namespace tunefleet::client
