#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tunefleet {

// The folder with the `postgres` and `initdb` of a major version ("15"), or of the newest one. It
// looks only in TUNEFLEET_POSTGRES_BIN if that is set, else where Debian and Red Hat put them and
// on PATH. Throws kFailedPrecondition, saying what to install, if there is none.
[[nodiscard]] std::filesystem::path FindPostgres(const std::optional<std::string>& version);

}  // namespace tunefleet
