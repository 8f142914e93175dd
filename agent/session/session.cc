#include "agent/session/session.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "agent/command/file_tree.h"
#include "agent/runner/job_files.h"
#include "core/identity/sha256.h"
#include "platform/system/file.h"
#include "platform/system/pause.h"

namespace tunefleet::agent {
namespace {

constexpr char kBlobName[] = "blob";
constexpr std::size_t kManyFiles = 2000;
constexpr std::uint64_t kRecordBytes = 1024;
constexpr std::uint64_t kCopiesOfJob = 2;  // A plan holds its sources as given, and normalised.
constexpr std::chrono::milliseconds kFetchPause(250);

auto WhileServerIsAway(const std::stop_token& stop, const auto& fetch) {
  while (true) {
    try {
      return fetch();
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) throw;
    }
    if (!Pause(stop, kFetchPause)) throw Error(Error::Code::kCancelled, "the fetch was stopped");
  }
}

// Once GCC has met `#pragma once`, it compares each file that it opens with all earlier ones.
// Guards mean the same, and take linear time.
FileTree WithIncludeGuards(FileTree files) {
  constexpr std::string_view kOnce = "#pragma once";
  for (auto& [path, file] : files) {
    std::string& text = file.content;
    const std::size_t first = ('\n' + text).find("\n#");
    if (first == std::string::npos || text.compare(first, kOnce.size(), kOnce) != 0) continue;
    if (text.rfind("/*", first) + 1 > text.rfind("*/", first) + 1) continue;  // In a comment.
    text = fmt::format("#ifndef TUNEFLEET_{0}\n#define TUNEFLEET_{0}\n#line 1\n{1}\n\n#endif\n",
                       Sha256Hex(path), text.erase(first, kOnce.size()));
  }
  return files;
}

JobCache::Made FetchBlob(const v1::DataFile& file, Coordinator& coordinator,
                         const std::filesystem::path& scratch, const std::stop_token& stop) {
  const auto folder = std::make_shared<TempDir>("data", scratch);
  const Fd output = OpenFile(folder->path() / kBlobName, O_WRONLY | O_CREAT, 0400);
  Sha256 digest;
  const auto take_piece = [&](std::string_view piece) {
    digest.Update(piece);
    WriteAll(output.get(), piece);
  };
  coordinator.FetchBlob(file.digest(), take_piece, stop);
  if (digest.FinishHex() != file.digest()) {
    throw Error(Error::Code::kInternal, "the data file " + file.path() + " arrived damaged");
  }
  return {folder, {.disk_bytes = BytesUnder(folder->path())}};
}

}  // namespace

LocalJob::LocalJob(Plan plan, Blobs blobs, const std::filesystem::path& scratch)
    : blobs_(std::move(blobs)),
      folder_("job", scratch),
      staged_{.digest = Sha256Hex(folder_.path().string()),

              .folder = folder_.path() / "kernel",
              .reference_folder = folder_.path() / "reference",
              .root = folder_.path(),
              .outputs_folder = folder_.path() / "outputs",
              .code_digest = CodeDigest(plan.job())} {
  staged_.plan = std::make_shared<const Plan>(std::move(plan));
  MakePrivateFolder(staged_.outputs_folder);
  for (const auto& [digest, folder] : blobs_) staged_.blobs[digest] = folder->path() / kBlobName;
}

void LocalJob::WriteSources(const ResolvedBuild& build, bool reference) const {
  const MutexLock lock(mutex_);
  bool& written = written_[reference ? 1 : 0];
  if (written) return;
  const FileTree& files = *build.files;
  WriteFileTree(files.size() > kManyFiles ? WithIncludeGuards(files) : files,
                reference ? staged_.reference_folder : staged_.folder);
  written = true;
}

JobCache::Key Session::KeyOnDevice(const std::string& group, const std::string& name) const {
  return KeyInJob(group + " " + device.uuid + " " + device.toolkit, name);
}

void Session::WithBaseline(const std::string& name,
                           const std::function<void(BaselineRecord&)>& use) const {
  const JobCache::Key key = KeyOnDevice("baselines", name);
  const auto make = [] {
    return JobCache::Made{std::make_shared<BaselineRecord>(), {.memory_bytes = kRecordBytes}};
  };
  const auto record = cache.Get<BaselineRecord>(key, make, {});
  const auto state = [&] {
    return std::tuple(record->reference_ms, record->baseline_recorded, record->other_data.size());
  };
  const auto count = [&, before = state()] {
    if (state() == before) return;
    Footprint size{.memory_bytes = kRecordBytes};
    if (record->folder) size.disk_bytes = BytesUnder(record->folder->path());
    for (const auto& [data, other] : record->other_data) {
      if (other.folder) size.disk_bytes += BytesUnder(other.folder->path());
    }
    cache.Resize(key, size);
  };
  try {
    use(*record);
  } catch (...) {
    count();
    throw;
  }
  count();
}

Session OpenSession(const v1::Lease& lease, const Device& device, JobCache& cache,
                    Coordinator& coordinator, const std::filesystem::path& scratch,
                    const std::stop_token& stop) {
  const auto fetch_job = [&]() -> JobCache::Made {
    Plan plan(WhileServerIsAway(stop, [&] { return coordinator.FetchJob(lease.job_id(), stop); }));
    const std::uint64_t bytes = plan.job().ByteSizeLong();
    Footprint size{.disk_bytes = bytes, .memory_bytes = kCopiesOfJob * bytes};
    LocalJob::Blobs blobs;  // Jobs share them, and each counts them as its own.
    for (const v1::DataFile& file : plan.job().data()) {
      const auto fetch = [&] {
        return WhileServerIsAway(stop, [&] { return FetchBlob(file, coordinator, scratch, stop); });
      };
      blobs[file.digest()] =
          cache.Get<TempDir>({.group = "data", .name = file.digest()}, fetch, stop);
      size.disk_bytes += file.size_bytes();
    }
    return {std::make_shared<LocalJob>(std::move(plan), std::move(blobs), scratch), size};
  };
  const JobCache::Key key{.job = lease.job_id(), .name = lease.job_digest()};
  return {lease.job_id(), cache.Get<LocalJob>(key, fetch_job, stop), device, cache};
}

}  // namespace tunefleet::agent
