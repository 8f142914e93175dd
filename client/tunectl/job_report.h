#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/tunectl/context.h"
#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::client {

// A job on the server, with what it takes to show it.
struct KnownJob {
  v1::JobStatus status;
  std::vector<std::string> order;  // The names of its parameters.
  std::string file{};              // Its job file, if this command has read it.
};

// The job that a word of digits names. Nothing for any other word.
[[nodiscard]] std::optional<std::int64_t> AsJobId(std::string_view word);

// Throws Error if the server has no such job.
[[nodiscard]] KnownJob FetchJob(std::int64_t id, Context& context);

// For people: its winners and leaders, its failures by cause, and the commands to run next.
[[nodiscard]] std::string JobReport(const KnownJob& job, Context& context);

[[nodiscard]] Json JobsJson(std::span<const KnownJob> jobs);

}  // namespace tunefleet::client
