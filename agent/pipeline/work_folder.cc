#include "agent/pipeline/work_folder.h"

#include <string>

#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/remove_tree.h"

namespace tunefleet::agent {
namespace {

constexpr char kInUseLock[] = "agent.lock";

void RemoveIfAbandoned(const std::filesystem::path& folder) try {
  if (std::filesystem::exists(folder / kInUseLock) && FileLock::TryAcquire(folder / kInUseLock)) {
    RemoveTree(folder);
  }
} catch (const std::exception&) {
  return;  // It is another user's, or its own sweeper is at it.
}

}  // namespace

WorkFolder::WorkFolder(const std::filesystem::path& parent) {
  MakePrivateFolder(parent);
  // Locks may not reach from one node to another, so each node sweeps only its own folders.
  const std::string prefix = "agent-" + HostName();
  for (const auto& entry : std::filesystem::directory_iterator(parent)) {
    const std::string name = entry.path().filename();
    if (name.substr(0, name.rfind('-')) == prefix) RemoveIfAbandoned(entry.path());
  }
  folder_.emplace(prefix, parent).RemoveEvenIfKilled();
  // It gets its name only once it is held, or an agent that starts now would sweep this folder.
  in_use_ = FileLock::Acquire(path() / "starting.lock");
  std::filesystem::rename(path() / "starting.lock", path() / kInUseLock);
}

}  // namespace tunefleet::agent
