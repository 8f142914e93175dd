#pragma once

#include <filesystem>

namespace tunefleet::server {

// These throw Error if a server is using the folder, or if they fail. Its data is then as it was,
// also if the process is killed.

// Makes the database of a data folder that has none from a file of `pg_dump --format=custom`.
void RestoreDump(const std::filesystem::path& data_dir, const std::filesystem::path& dump);

struct Upgraded {
  int version = 0;
  std::filesystem::path old_cluster;
};

// Moves the database of a data folder to a later PostgreSQL, as FindPostgresUpgrade chooses.
[[nodiscard]] Upgraded UpgradePostgres(const std::filesystem::path& data_dir);

}  // namespace tunefleet::server
