#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tunefleet {

// An environment variable. One that is set to nothing counts as not set.
[[nodiscard]] std::optional<std::string> GetEnv(const char* name);

// TUNEFLEET_HOME, by default ~/.local/share/tunefleet, as an absolute path. It may not exist yet:
// see MakePrivateFolder.
[[nodiscard]] std::filesystem::path TunefleetHome();

[[nodiscard]] std::string HostName();

// The cores that this process may use, given its affinity and its control group's quota.
[[nodiscard]] int UsableCores();

// 32 hexadecimal digits from the system's secure generator.
[[nodiscard]] std::string RandomId();

// The absolute path of a program, or nothing. A name with a "/" is only checked, not searched for.
[[nodiscard]] std::optional<std::filesystem::path> FindOnPath(std::string_view name);

[[nodiscard]] std::filesystem::path ExecutablePath();

// Another of our programs: beside this one, else in ../bin from there, else on PATH. Throws
// kFailedPrecondition if it is in none of them.
[[nodiscard]] std::filesystem::path FindSiblingProgram(std::string_view name);

}  // namespace tunefleet
