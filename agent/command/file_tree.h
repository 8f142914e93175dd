#pragma once

#include <cstdint>
#include <filesystem>

#include "core/job/resolved.h"

namespace tunefleet::agent {

// Writes a job's files under `folder`, which it makes if need be.
void WriteFileTree(const FileTree& files, const std::filesystem::path& folder);

// The size of a file, or of all the files in a folder, without following links. What cannot be
// read counts as nothing.
[[nodiscard]] std::uint64_t BytesUnder(const std::filesystem::path& path);

}  // namespace tunefleet::agent
