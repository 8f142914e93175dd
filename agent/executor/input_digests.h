#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "agent/inputs/file_search.h"
#include "core/base/mutex.h"
#include "platform/system/confinement.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// Says what searches for files find on this node, and whether they still find what they once did,
// here or elsewhere. A file is read again only when it has changed. Thread-safe.
class InputDigests {
 public:
  using Time = std::chrono::system_clock::time_point;

  // `confinement` must outlive this.
  explicit InputDigests(const Confinement& confinement)
      : confinement_(confinement), rules_(confinement.isolation.Rules()) {}

  // For a build that began at `start`. If a file has changed since, nobody knows which version was
  // read, and the result is unchanged nowhere.
  [[nodiscard]] v1::NodeInputs Describe(const FileSearches& searches, Time start);

  [[nodiscard]] bool IsUnchanged(const v1::NodeInputs& inputs);

 private:
  [[nodiscard]] std::string DigestOf(const std::vector<FoundFile>& files);
  [[nodiscard]] std::string DigestOf(const FoundFile& file);

  [[nodiscard]] bool IsHiddenFromJobs(const std::filesystem::path& file) const;

  const Confinement& confinement_;
  const FileRules rules_;  // As they were at the start.
  Mutex mutex_;
  std::map<FileStamp, std::string> known_ GUARDED_BY(mutex_);
};

[[nodiscard]] FileSearches SearchesIn(const v1::NodeInputs& inputs);

// What depends on all of `parts`.
[[nodiscard]] v1::NodeInputs UniteInputs(const std::vector<const v1::NodeInputs*>& parts);

// For a result that depends on something that no search shows, and is never to be reused.
void AddUnknownInput(v1::NodeInputs& inputs);

// The same for builds that load the same shared libraries, and empty if those are only the
// compiler's own.
[[nodiscard]] std::string SharedLibrariesKey(const v1::NodeInputs& inputs);

}  // namespace tunefleet::agent
