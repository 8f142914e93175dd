#include "client/lib/answer_cache.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "core/identity/sha256.h"
#include "core/wire/values.h"
#include "platform/system/file.h"

namespace tunefleet::library {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 64;
constexpr std::size_t kLargestEntryBytes = 4 << 20;
constexpr std::size_t kEntriesInSubfolder = 64;  // There are 256 of those.

// The server's address is left out, since equal servers go by many. So is the default config,
// unless it chose the answer.
std::string EntryName(const v1::GetBestConfigRequest& request, bool by_default_config) {
  return Sha256Hex(
      fmt::format("answer 1\n{:?}{:?}{:?}{:?}{:?}{}{}{}", request.kernel_hash(), request.job_name(),
                  request.profile(), request.target().device(), request.target().toolkit(),
                  ToJsonText(FromProto(request.workload())), fmt::join(request.accept(), ","),
                  by_default_config ? ToJsonText(FromProto(request.default_config())) : ""));
}

fs::path EntryPath(const fs::path& folder, const std::string& name) {
  return folder / name.substr(0, 2) / name.substr(2);
}

void DropOldestEntries(const fs::path& subfolder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code gone;  // Other processes do the same.
  for (const fs::directory_entry& entry : fs::directory_iterator(subfolder)) {
    // The folder is the user's choice, and may hold files that are not ours.
    if (IsSha256Hex(subfolder.filename().string() + entry.path().filename().string())) {
      entries.emplace_back(entry.last_write_time(gone), entry.path());
    }
  }
  std::ranges::sort(entries, std::greater());
  for (std::size_t i = kEntriesInSubfolder; i < entries.size(); ++i)
    fs::remove(entries[i].second, gone);
}

// An entry is the digest of its name and message, and then the message.
std::optional<v1::GetBestConfigResponse> ReadEntry(const fs::path& folder,
                                                   const std::string& name) try {
  const fs::path path = EntryPath(folder, name);
  if (folder.empty() || !fs::is_regular_file(path)) return std::nullopt;
  const std::string bytes = ReadFile(path, kLargestEntryBytes);
  const std::string message = bytes.substr(std::min(kDigestLength, bytes.size()));
  v1::GetBestConfigResponse response;
  if (!bytes.starts_with(Sha256Hex(name + message)) || !response.ParseFromString(message)) {
    return std::nullopt;
  }
  return response;
} catch (const std::exception&) {
  return std::nullopt;
}

// False if it could not.
bool WriteEntry(const fs::path& folder, const std::string& name,
                const v1::GetBestConfigResponse& response) try {
  // Thousands of ranks that start together should not all write to a shared file system.
  const std::optional<v1::GetBestConfigResponse> kept = ReadEntry(folder, name);
  if (kept && google::protobuf::util::MessageDifferencer::Equals(*kept, response)) return true;
  const fs::path path = EntryPath(folder, name);
  const std::string message = response.SerializeAsString();
  fs::create_directories(path.parent_path());
  WriteFileAtomically(path, Sha256Hex(name + message) + message);
  DropOldestEntries(path.parent_path());
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

std::optional<v1::GetBestConfigResponse> AnswerCache::Get(
    const v1::GetBestConfigRequest& request) const {
  auto response = ReadEntry(folder_, EntryName(request, /*by_default_config=*/false));
  return response ? response : ReadEntry(folder_, EntryName(request, /*by_default_config=*/true));
}

void AnswerCache::Put(const v1::GetBestConfigRequest& request,
                      const std::optional<v1::GetBestConfigResponse>& response) const {
  if (folder_.empty()) return;
  for (const bool by_default_config : {false, true}) {
    const std::string name = EntryName(request, by_default_config);
    if (response && response->by_default_config() == by_default_config &&
        WriteEntry(folder_, name, *response)) {
      continue;
    }
    // Also on a full disk: the old answer may have been revoked.
    std::error_code ignored;
    fs::remove(EntryPath(folder_, name), ignored);
  }
}

// It is kept as the answer to a request without a target, which no lookup makes.
std::optional<v1::Target> AnswerCache::GetTunedWith(const std::string& kernel) const {
  v1::GetBestConfigRequest request;
  request.set_job_name(kernel);
  const std::optional<v1::GetBestConfigResponse> response = Get(request);
  return response ? std::optional(response->best().target()) : std::nullopt;
}

void AnswerCache::PutTunedWith(const std::string& kernel, const v1::Target& target) const {
  v1::GetBestConfigRequest request;
  request.set_job_name(kernel);
  v1::GetBestConfigResponse response;
  response.mutable_best()->mutable_target()->set_backend(target.backend());
  response.mutable_best()->mutable_target()->set_toolkit(target.toolkit());
  Put(request, response);
}

}  // namespace tunefleet::library
