#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/job/plan.h"

namespace tunefleet::agent {

// A kernel job whose files are on this machine. They are only read. Paths are absolute.
struct StagedJob {
  // Equal for equal jobs and for no others. Workers key what they keep by it.
  std::string digest;
  std::shared_ptr<const Plan> plan{};

  std::filesystem::path folder{};            // Holds the tree of Kernel.files.
  std::filesystem::path reference_folder{};  // Holds that of the reference, if there is one.

  // DataFile.digest -> the blob. Compiling needs none.
  std::map<std::string, std::filesystem::path> blobs{};

  // An isolated worker reads only `root` and the blobs, so the folders above and the artifacts must
  // lie in there. It writes only in `outputs_folder`, where the right outputs go (default: TMPDIR).
  std::filesystem::path root{};
  std::filesystem::path outputs_folder{};
  std::string code_digest{};  // See CodeDigest.
};

}  // namespace tunefleet::agent
