#pragma once

#include <filesystem>

namespace tunefleet {

// Removes a file or a folder with all that is in it, whatever their modes and their depth. Follows
// no link at or beneath `path`, even one that is made meanwhile. False if something is left.
bool RemoveTree(const std::filesystem::path& path);

}  // namespace tunefleet
