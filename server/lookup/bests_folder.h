#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "server/lookup/live_index.h"

namespace tunefleet::server {

// A folder with a JSON file of each kernel's bests, for libtunefleet to read when no server can be
// reached. Other files in it are left alone. A failure to write is logged. Not thread-safe.
class BestsFolder {
 public:
  // Makes the folder, or throws.
  explicit BestsFolder(std::filesystem::path path);

  // The kernels that have a file.
  [[nodiscard]] std::set<std::string> Kernels() const;

  // Makes the files of these kernels hold what `index` has of them.
  void Update(const std::set<std::string>& kernel_hashes, const LiveIndex& index) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tunefleet::server
