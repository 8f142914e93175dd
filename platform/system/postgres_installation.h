#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tunefleet {

// The folder with the `postgres` and `initdb` of a major version ("15"). Without a version it is
// that of our package, else the newest. It looks only in TUNEFLEET_POSTGRES_BIN if that is set,
// else in our package, where Debian and Red Hat put them, and on PATH. Throws kFailedPrecondition,
// saying what to do, if there is none.
[[nodiscard]] std::filesystem::path FindPostgres(const std::optional<std::string>& version);

// The newest in those places, even if it is not our package's. Throws likewise.
[[nodiscard]] std::filesystem::path FindNewestPostgres();

struct PostgresUpgrade {
  std::filesystem::path from;
  std::filesystem::path to;
  int to_version = 0;
};

// The programs of `version`, wherever they are, and later ones: those in TUNEFLEET_POSTGRES_BIN,
// else the newest. Throws likewise.
[[nodiscard]] PostgresUpgrade FindPostgresUpgrade(const std::string& version);

// Whether these are the programs that our tarball and wheel bring. The folder above them then holds
// all that they need.
[[nodiscard]] bool IsPackagedPostgres(const std::filesystem::path& programs);

}  // namespace tunefleet
