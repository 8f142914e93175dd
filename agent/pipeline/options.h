#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "agent/session/job_cache.h"
#include "platform/system/confinement.h"

namespace tunefleet::agent {

// What the agent's operator chooses. Paths are absolute.
struct PipelineOptions {
  std::set<std::string> allow{};  // Of "cpu", "command" and "device_settings".
  int compile_jobs = 1;
  bool synchronize = false;

  std::filesystem::path work_dir{};   // Each agent has a folder in it for as long as it runs.
  std::filesystem::path cache_dir{};  // Outlives agents, which may share it.
  std::uint64_t cache_bytes = std::uint64_t{2} << 30;  // Half for our cache, half for PoCL's.
  std::filesystem::path lock_dir{};

  // What sessions keep beyond what is in use. The memory is the agent's, and again each worker's.
  Footprint session_limit{.disk_bytes = std::uint64_t{16} << 30,
                          .memory_bytes = std::uint64_t{2} << 30};

  // Of workers and programs. With a `user`, the pipeline must be made under that user's FileRights.
  Confinement confinement{};

  // The command that runs ServeSettings, and the folder of its records, in which a separate worker
  // user must not be able to write. Needed only with "device_settings".
  std::vector<std::string> settings_command{};
  std::filesystem::path settings_dir{};

  // How often unused workers and files are let go, and devices that are out of service are probed.
  std::chrono::milliseconds tidy_period = std::chrono::seconds(20);
};

}  // namespace tunefleet::agent
