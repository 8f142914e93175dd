#include "agent/executor/compile_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <vector>

#include "agent/command/file_tree.h"
#include "agent/pocl/cache.h"
#include "core/identity/sha256.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;

// An entry is the digest of the rest, the length of its head and a newline, the head, which is a
// Report, and the artifact.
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
    if (bytes > max_bytes && last_use < spared_since) fs::remove_all(entry, ignored);
  }
}

}  // namespace

CompileCache::CompileCache(const fs::path& folder, std::uint64_t max_bytes)
    : kernels_(folder / "kernels"), pocl_(folder / "pocl"), max_bytes_each_(max_bytes / 2) {
  for (const fs::path& path : {folder, kernels_, pocl_}) MakePrivateFolder(path);
}

void CompileCache::Store(const std::string& key, const Entry& entry, const fs::path& artifact) try {
  v1::Report report;
  *report.add_outcomes()->add_measurements() = entry.outcome;
  *report.mutable_inputs() = entry.inputs;
  const std::string head = report.SerializeAsString();
  const std::string body = std::to_string(head.size()) + "\n" + head + ReadFile(artifact);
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
  if (!entry.starts_with(Sha256Hex(body))) return std::nullopt;
  const std::size_t head_start = body.find('\n') + 1;
  const std::size_t head_size = std::stoul(body.substr(0, head_start));
  v1::Report report;
  if (!report.ParseFromString(body.substr(head_start, head_size)) || report.outcomes().empty() ||
      report.outcomes(0).measurements().empty()) {
    return std::nullopt;
  }
  WriteFile(artifact, std::string_view(body).substr(head_start + head_size));
  return Entry{report.outcomes(0).measurements(0), report.inputs()};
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
