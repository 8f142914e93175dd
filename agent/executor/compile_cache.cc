#include "agent/executor/compile_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <vector>

#include "agent/command/file_tree.h"
#include "agent/pocl/cache.h"
#include "agent/worker/protocol/worker.pb.h"
#include "core/identity/sha256.h"
#include "platform/system/file.h"
#include "platform/system/remove_tree.h"

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;

// An entry is the digest of the rest, which is a worker's Reply.
constexpr std::size_t kDigestLength = 64;

// Trimming visits every entry and holds up the CPU's timings, so it gets a hundredth of the time.
constexpr int kRestPerTrim = 100;

// None, for a folder that is not there.
std::vector<fs::path> ListFolder(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

void RemoveOldest(const std::vector<fs::path>& entries, std::uint64_t max_bytes,
                  fs::file_time_type spared_since) {
  std::error_code ignored;  // Other agents trim too.
  std::vector<std::pair<fs::file_time_type, fs::path>> newest_first;
  for (const fs::path& entry : entries) {
    const fs::file_time_type stamp = fs::last_write_time(entry / "last_accessed", ignored);
    newest_first.emplace_back(std::max(stamp, fs::last_write_time(entry, ignored)), entry);
  }
  std::ranges::sort(newest_first, std::greater{});
  std::uint64_t bytes = 0;
  for (const auto& [last_use, entry] : newest_first) {
    bytes += BytesUnder(entry);
    if (bytes > max_bytes && last_use < spared_since) RemoveTree(entry);
  }
}

}  // namespace

CompileCache::CompileCache(const fs::path& folder, std::uint64_t max_bytes)
    : kernels_(folder / "kernels"), pocl_(folder / "pocl"), max_bytes_each_(max_bytes / 2) {
  for (const fs::path& path : {folder, kernels_, pocl_}) MakePrivateFolder(path);
}

void CompileCache::Store(const std::string& key, const Entry& entry, const fs::path& artifact) try {
  worker::Reply reply;
  *reply.mutable_measurement() = entry.outcome;
  *reply.mutable_inputs() = entry.inputs;
  reply.set_artifact(ReadFile(artifact));
  const std::string body = reply.SerializeAsString();
  MakePrivateFolder(kernels_);  // Users may delete the cache at any time.
  WriteFileAtomically(kernels_ / key, Sha256Hex(body) + body);
  grown_ = true;
} catch (const Error& error) {
  spdlog::warn("cannot add to the compile cache: {}", error.what());
}

std::optional<CompileCache::Entry> CompileCache::Load(const std::string& key,
                                                      const fs::path& artifact) const try {
  std::error_code missing;
  fs::last_write_time(kernels_ / key, fs::file_time_type::clock::now(), missing);
  if (missing) return std::nullopt;
  const std::string entry = ReadFile(kernels_ / key);
  const std::string body = entry.substr(kDigestLength);
  worker::Reply reply;
  if (!entry.starts_with(Sha256Hex(body)) || !reply.ParseFromString(body)) return std::nullopt;
  WriteFile(artifact, reply.artifact());
  return Entry{reply.measurement(), reply.inputs()};
} catch (const std::exception&) {
  return std::nullopt;
}

void CompileCache::Trim() {
  const auto start = std::chrono::steady_clock::now();
  grown_ = false;
  RemoveOldest(ListFolder(kernels_), max_bytes_each_, fs::file_time_type::max());
  RemoveOldest(PoclCacheEntries(pocl_), max_bytes_each_,
               fs::file_time_type::clock::now() - kPoclEntryInUse);
  const auto end = std::chrono::steady_clock::now();
  rest_until_ = end + kRestPerTrim * (end - start);
}

bool CompileCache::IsTrimDue() const {
  return grown_ && std::chrono::steady_clock::now() >= rest_until_.load();
}

}  // namespace tunefleet::agent
