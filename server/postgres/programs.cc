#include "server/postgres/programs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <utility>

#include "core/base/text.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/postgres_installation.h"

namespace tunefleet::server {
namespace {

// The packaged PostgreSQL reads its time zones through this, as their folder is compiled in.
constexpr int kPrefixFd = 4;
constexpr std::size_t kComplaintBytes = 2000;

bool CanRead(const std::optional<UserId>& user, const std::filesystem::path& file) {
  const FileRights as_user(user);
  return static_cast<bool>(Fd(open(file.c_str(), O_RDONLY | O_CLOEXEC)));
}

TempDir CopyForEveryone(const std::filesystem::path& tree) {
  TempDir copy("tunefleet-postgresql", "/tmp");  // TMPDIR may be closed to others too.
  copy.RemoveEvenIfKilled();
  std::filesystem::copy(tree, copy.path(), std::filesystem::copy_options::recursive);
  constexpr auto kMode = static_cast<std::filesystem::perms>(0755);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(copy.path())) {
    std::filesystem::permissions(entry.path(), kMode);
  }
  std::filesystem::permissions(copy.path(), kMode);
  return copy;
}

}  // namespace

PostgresPrograms::PostgresPrograms(std::filesystem::path folder, const std::optional<UserId>& user)
    : folder_(std::move(folder)) {
  if (IsPackagedPostgres(folder_) && !CanRead(user, folder_ / "postgres")) {
    copy_ = CopyForEveryone(folder_.parent_path());
    folder_ = copy_->path() / "bin";
  }
  prefix_ = OpenFile(folder_.parent_path(), (copy_ ? O_RDONLY : O_PATH) | O_DIRECTORY);
  if (copy_) flock(prefix_.get(), LOCK_SH);  // systemd-tmpfiles spares a folder that is locked.
}

ProcessOptions PostgresPrograms::Command(const char* program,
                                         std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), folder_ / program);
  return {.argv = std::move(arguments),
          .environment = {{"LC_ALL", "C"}, {"TZ", "UTC"}},
          .inherit_environment = false,
          .working_dir = "/",
          .descriptors = {{kPrefixFd, prefix_.get()}}};
}

void RunPostgresTool(const ProcessOptions& command, const std::string& failure) {
  const Captured run = RunAndCapture(
      command, {.output_limit_bytes = kComplaintBytes, .keep_end = true, .separate_errors = true});
  if (run.ok()) return;
  throw Error(Error::Code::kFailedPrecondition,
              fmt::format("{}: {} ended with {}:\n{}", failure,
                          std::filesystem::path(command.argv.front()).filename().string(),
                          run.status.Describe(), CleanText(run.errors, kComplaintBytes)));
}

}  // namespace tunefleet::server
