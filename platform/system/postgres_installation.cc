#include "platform/system/postgres_installation.h"

#include <vector>

#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

std::vector<std::filesystem::path> CandidateFolders() {
  if (auto chosen = GetEnv("TUNEFLEET_POSTGRES_BIN")) return {std::filesystem::absolute(*chosen)};
  std::vector<std::filesystem::path> folders;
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

}  // namespace

std::filesystem::path FindPostgres(const std::optional<std::string>& version) {
  std::filesystem::path newest;
  int newest_version = 0;
  for (const std::filesystem::path& folder : CandidateFolders()) {
    const int found = MajorVersionIn(folder);
    if (version == std::to_string(found)) return folder;
    if (found > newest_version) {
      newest = folder;
      newest_version = found;
    }
  }
  if (!version && newest_version > 0) return newest;
  const std::string problem =
      version ? "the data was made by PostgreSQL " + *version + ", which is not installed"
              : "PostgreSQL is not installed";
  throw Error(Error::Code::kFailedPrecondition,
              problem + ": run `sudo apt-get install postgresql" + (version ? "-" + *version : "") +
                  "`, set TUNEFLEET_POSTGRES_BIN to the folder of its programs, or give the server "
                  "a --database-url");
}

}  // namespace tunefleet
