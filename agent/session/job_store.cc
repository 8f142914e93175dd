#include "agent/session/job_store.h"

#include <fcntl.h>

#include "agent/command/file_tree.h"
#include "agent/runner/job_files.h"
#include "core/identity/sha256.h"
#include "platform/system/file.h"
#include "platform/system/pause.h"

namespace tunefleet::agent {
namespace {

constexpr char kBlobName[] = "blob";
constexpr std::size_t kJobsKept = 32;
constexpr std::uint64_t kJobBytesKept = std::uint64_t{8} << 30;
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

}  // namespace

LocalJob::LocalJob(Plan plan, Blobs blobs, const std::filesystem::path& scratch)
    : plan_(std::make_shared<const Plan>(std::move(plan))),
      blobs_(std::move(blobs)),
      folder_("job", scratch),
      staged_{.digest = Sha256Hex(folder_.path().string()),
              .job = {plan_, &plan_->job()},
              .folder = folder_.path() / "kernel",
              .reference_folder = folder_.path() / "reference",
              .root = folder_.path(),
              .outputs_folder = folder_.path() / "outputs",
              .code_digest = CodeDigest(plan_->job())} {
  MakePrivateFolder(staged_.outputs_folder);
  for (const auto& [digest, folder] : blobs_) staged_.blobs[digest] = folder->path() / kBlobName;
}

void LocalJob::WriteSources(const ResolvedBuild& build, bool reference) const {
  const std::scoped_lock guard(mutex_);
  bool& written = reference ? reference_written_ : kernel_written_;
  if (!written) WriteFileTree(*build.files, reference ? staged_.reference_folder : staged_.folder);
  written = true;
}

// A blob stays for as long as a job holds it.
JobStore::JobStore(Coordinator& coordinator, std::filesystem::path scratch)
    : coordinator_(coordinator),
      scratch_(std::move(scratch)),
      blobs_(0, 0),
      jobs_(kJobsKept, kJobBytesKept) {}

std::shared_ptr<const LocalJob> JobStore::Get(const v1::Lease& lease, const std::stop_token& stop) {
  const std::string key = std::to_string(lease.job_id()) + " " + lease.job_digest();
  return jobs_.Get(key, [&] { return FetchJob(lease.job_id(), stop); }, stop);
}

void JobStore::Tidy() {
  jobs_.Tidy();
  blobs_.Tidy();
}

SharedWork<LocalJob>::Made JobStore::FetchJob(std::int64_t id, const std::stop_token& stop) {
  Plan plan(WhileServerIsAway(stop, [&] { return coordinator_.FetchJob(id, stop); }));
  std::uint64_t bytes = plan.job().ByteSizeLong();
  LocalJob::Blobs blobs;
  for (const v1::DataFile& file : plan.job().data()) {
    const auto fetch = [&] {
      return WhileServerIsAway(stop, [&] { return FetchBlob(file, stop); });
    };
    blobs[file.digest()] = blobs_.Get(file.digest(), fetch, stop);
    bytes += file.size_bytes();
  }
  return {std::make_shared<LocalJob>(std::move(plan), std::move(blobs), scratch_), bytes};
}

SharedWork<TempDir>::Made JobStore::FetchBlob(const v1::DataFile& file,
                                              const std::stop_token& stop) {
  const auto folder = std::make_shared<TempDir>("data", scratch_);
  const Fd output = OpenFile(folder->path() / kBlobName, O_WRONLY | O_CREAT, 0400);
  Sha256 digest;
  const auto take_piece = [&](std::string_view piece) {
    digest.Update(piece);
    WriteAll(output.get(), piece);
  };
  coordinator_.FetchBlob(file.digest(), take_piece, stop);
  if (digest.FinishHex() != file.digest()) {
    throw Error(Error::Code::kInternal, "the data file " + file.path() + " arrived damaged");
  }
  return {folder};
}

}  // namespace tunefleet::agent
