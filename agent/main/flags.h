#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "agent/pipeline/options.h"
#include "platform/access/settings.h"
#include "platform/flags/command.h"
#include "platform/logging/logging.h"

namespace tunefleet::agent {

// The agent's command line, as it was given.
struct AgentFlags {
  std::vector<std::string> servers;
  AccessSettings access;
  std::vector<std::string> devices;
  std::vector<std::string> allow;
  std::optional<int> compile_jobs;
  bool synchronize = false;
  std::string work_dir;
  std::string cache_dir;
  std::uint64_t cache_mb = PipelineOptions().cache_bytes >> 20;
  std::uint64_t session_disk_mb = PipelineOptions().session_limit.disk_bytes >> 20;
  std::uint64_t session_memory_mb = PipelineOptions().session_limit.memory_bytes >> 20;
  std::string lock_dir;
  std::optional<int> idle_exit_s;
  std::optional<std::string> metrics_listen;
  LogFlags log;

  bool unconfined = false;
  std::vector<std::string> worker_read;
  std::vector<std::string> worker_write;
  std::string worker_user;
  std::vector<std::string> worker_env;
  std::optional<std::uint64_t> worker_memory_mb;
  std::optional<std::uint64_t> worker_total_memory_mb;
  std::optional<std::uint64_t> worker_file_mb;
  std::optional<std::uint64_t> worker_max_threads;
};

void Declare(Command& program, AgentFlags& flags);

[[nodiscard]] bool HasCredentials(const AgentFlags& flags);

// These throw Error for a bad value.
[[nodiscard]] std::vector<std::filesystem::path> PathsOf(const std::vector<std::string>& lists,
                                                         const std::string& flag);
[[nodiscard]] std::vector<std::string> ServersOf(const AgentFlags& flags);
[[nodiscard]] std::vector<std::string> DevicePatternsOf(const AgentFlags& flags);

// Without `settings_command`. With a worker user it also makes that user's folders, and checks that
// the user can reach what jobs need.
[[nodiscard]] PipelineOptions OptionsOf(const AgentFlags& flags);

}  // namespace tunefleet::agent
