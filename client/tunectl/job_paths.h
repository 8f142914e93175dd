#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunefleet::client {

// Whether its name ends as a job file's does: .yaml, .yml or .json.
[[nodiscard]] bool HasJobExtension(const std::filesystem::path& path);

// The job files that a user means by these files and folders, each once. Of a folder, those are
// its own YAML files, and any YAML or JSON file at or below it that is called "job" or has the key
// `parameters`; failing those, its T1 files. Hidden ones are left out. Throws Error for a folder
// that has none.
[[nodiscard]] std::vector<std::filesystem::path> FindJobFiles(
    const std::vector<std::string>& arguments);

// The same for one argument. Of a folder with several it is job.yaml; without that it throws Error.
[[nodiscard]] std::filesystem::path FindJobFile(const std::string& argument);

}  // namespace tunefleet::client
