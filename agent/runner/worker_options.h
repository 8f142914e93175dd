#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "platform/system/confinement.h"

namespace tunefleet::agent {

// How worker processes are started. Paths are absolute.
struct WorkerOptions {
  // Default: tunefleet-worker beside this program.
  std::filesystem::path program{};

  // An existing folder, in which each worker gets a folder of its own as working directory and
  // TMPDIR. What is put there is removed again; if this
  // process is killed, that is up to the folder's owner (see TempDir::RemoveEvenIfKilled).
  std::filesystem::path scratch{};

  // PoCL's compile cache. Workers that compile and workers that time must share it. Default:
  // PoCL's.
  std::filesystem::path pocl_cache{};

  // Where the node's workers tell each other who is on a GPU. Default: they do not.
  std::filesystem::path lock_dir{};

  // The job's buffers come on top of its `memory_bytes`. With a `user`, the caller must have that
  // user's FileRights.
  Confinement confinement{};

  // The most that a worker keeps of buffers, and of right outputs, that only other workloads need.
  std::uint64_t kept_bytes = std::uint64_t{2} << 30;

  // Checks for errors after each device call.
  bool synchronize = false;

  // Set on top of the confinement's environment.
  std::map<std::string, std::string> environment{};
};

}  // namespace tunefleet::agent
