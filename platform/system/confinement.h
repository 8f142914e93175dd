#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "platform/system/isolation.h"
#include "platform/system/memory_budget.h"
#include "platform/system/process.h"

namespace tunefleet {

// Half of the machine's memory, or of what this process's control group allows.
[[nodiscard]] std::uint64_t DefaultMemoryLimitBytes();

// Seven eighths of the same. The rest is for this process, and for what grows between two looks.
[[nodiscard]] std::uint64_t DefaultMemoryBudgetBytes();

// What is granted to a process that runs other people's code, and to all that it starts. Such a
// process leaves no core dump.
struct Confinement {
  // Confines `process`, which has `folder` to itself. Its own variables win over ours.
  // It is for the process to put the isolation into force. Keep the result until it has started.
  [[nodiscard]] Fd ApplyTo(ProcessOptions& process, const std::filesystem::path& folder) const;

  // What a confined process inherits under this name.
  [[nodiscard]] std::optional<std::string> Variable(const std::string& name) const;

  std::optional<std::map<std::string, std::string>> environment{};  // Default: this process's.

  // Default: this process's. Another one needs root.
  std::optional<UserId> user{};

  // With this or a `user`, the folder is its HOME unless `environment` has one.
  Isolation isolation{};

  // As in ProcessOptions.
  std::map<int, std::uint64_t> limits{};
  bool no_new_privileges = true;

  // What they may keep resident together. Whoever starts the process has to watch this: the
  // system's own limit is on address space, of which GPU drivers reserve terabytes.
  std::uint64_t memory_bytes = DefaultMemoryLimitBytes();

  // For all that are started under this and its copies.
  std::shared_ptr<MemoryBudget> memory_budget =
      std::make_shared<MemoryBudget>(DefaultMemoryBudgetBytes());
};

}  // namespace tunefleet
