#include "platform/system/postgres_installation.h"

#include <fmt/core.h>

#include <cstdlib>
#include <vector>

#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::string_view kPackagedPrograms = "libexec/tunefleet/postgresql/bin";

std::vector<std::filesystem::path> UsualFolders() {
  std::vector folders = {ExecutablePath().parent_path().parent_path() / kPackagedPrograms};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/lib/postgresql", ignored)) {
    folders.push_back(entry.path() / "bin");
  }
  for (const auto& entry : std::filesystem::directory_iterator("/usr", ignored)) {
    if (entry.path().filename().string().starts_with("pgsql-")) {
      folders.push_back(entry.path() / "bin");
    }
  }
  if (const auto on_path = FindOnPath("postgres")) folders.push_back(on_path->parent_path());
  return folders;
}

std::vector<std::filesystem::path> CandidateFolders() {
  if (auto chosen = GetEnv("TUNEFLEET_POSTGRES_BIN")) return {std::filesystem::absolute(*chosen)};
  return UsualFolders();
}

// 0 if the folder holds no working server, as when only the client is installed.
int MajorVersionIn(const std::filesystem::path& folder) {
  const auto postgres = FindOnPath((folder / "postgres").string());
  if (!postgres || !FindOnPath((folder / "initdb").string())) return 0;
  // It prints "postgres (PostgreSQL) 15.8 (Debian 15.8-0+deb12u1)".
  const Captured answer = RunAndCapture({.argv = {*postgres, "--version"}, .working_dir = "/"},
                                        {.separate_errors = true});
  const std::size_t digit = answer.output.find_first_of("0123456789");
  return answer.ok() && digit != std::string::npos ? std::stoi(answer.output.substr(digit)) : 0;
}

struct NewestPostgres {
  std::filesystem::path programs;
  int version = 0;
};

NewestPostgres NewestInstalled() {
  NewestPostgres newest;
  for (const std::filesystem::path& folder : CandidateFolders()) {
    const int version = MajorVersionIn(folder);
    if (version > newest.version) newest = {folder, version};
  }
  return newest;
}

Error PostgresMissing(const std::optional<std::string>& version, const std::string& or_else) {
  const std::string problem =
      version ? "the data was made by PostgreSQL " + *version + ", which is not installed"
              : "PostgreSQL is not installed";
  return {Error::Code::kFailedPrecondition,
          fmt::format("{}: run `sudo apt-get install postgresql{}`, {}", problem,
                      version ? "-" + *version : "", or_else)};
}

}  // namespace

std::filesystem::path FindPostgres(const std::optional<std::string>& version) {
  for (const std::filesystem::path& folder : CandidateFolders()) {
    if (version ? *version == std::to_string(MajorVersionIn(folder))
                : IsPackagedPostgres(folder) && MajorVersionIn(folder) > 0) {
      return folder;
    }
  }
  const NewestPostgres newest = NewestInstalled();
  if (!version && newest.version > 0) return newest.programs;
  std::string or_else =
      "set TUNEFLEET_POSTGRES_BIN to the folder of its programs, or give the server a "
      "--database-url";
  if (version && newest.version > std::strtol(version->c_str(), nullptr, 10)) {
    or_else += fmt::format(
        ". To move the data to PostgreSQL {}, run `tunefleet-server --upgrade-postgres`, with the "
        "same --data-dir, from Tunefleet's tarball or wheel",
        newest.version);
  }
  throw PostgresMissing(version, or_else);
}

std::filesystem::path FindNewestPostgres() {
  const NewestPostgres newest = NewestInstalled();
  return newest.version > 0 ? newest.programs : FindPostgres(std::nullopt);
}

PostgresUpgrade FindPostgresUpgrade(const std::string& version) {
  const NewestPostgres newest = NewestInstalled();
  if (newest.version <= std::strtol(version.c_str(), nullptr, 10)) {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("the data was made by PostgreSQL {}, and no later one was found: set "
                            "TUNEFLEET_POSTGRES_BIN to the folder of its programs",
                            version));
  }
  for (const std::filesystem::path& folder : UsualFolders()) {
    if (version == std::to_string(MajorVersionIn(folder))) {
      return {.from = folder, .to = newest.programs, .to_version = newest.version};
    }
  }
  throw PostgresMissing(version,
                        "put its programs on PATH, or use the tunefleet-server of Tunefleet's "
                        "tarball or wheel, which bring PostgreSQL 15");
}

bool IsPackagedPostgres(const std::filesystem::path& programs) {
  return programs.string().ends_with(kPackagedPrograms);
}

}  // namespace tunefleet
