#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// Compiled kernels on disk, for later jobs and other agents, and PoCL's own cache beside them.
// Whatever goes wrong with it is a miss. Thread-safe.
class CompileCache {
 public:
  CompileCache(const std::filesystem::path& folder, std::uint64_t max_bytes);

  [[nodiscard]] const std::filesystem::path& pocl_folder() const { return pocl_; }

  struct Entry {
    v1::Measurement outcome;
    v1::NodeInputs inputs{};  // It is for the caller to see whether they are unchanged.
  };

  // `key` is hex digits. Load writes the file `artifact` again, and gives what Store was given.
  void Store(const std::string& key, const Entry& entry, const std::filesystem::path& artifact);
  [[nodiscard]] std::optional<Entry> Load(const std::string& key,
                                          const std::filesystem::path& artifact) const;

  // Removes the entries that were used longest ago, down to the limit.
  void Trim();

  // True if it has grown since the last Trim, and that was long ago for what it cost.
  [[nodiscard]] bool IsTrimDue() const;

 private:
  const std::filesystem::path kernels_;
  const std::filesystem::path pocl_;
  const std::uint64_t max_bytes_each_;
  std::atomic<bool> grown_ = false;
  std::atomic<std::chrono::steady_clock::time_point> rest_until_{};
};

}  // namespace tunefleet::agent
