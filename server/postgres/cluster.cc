#include "server/postgres/cluster.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <fstream>
#include <thread>

#include "core/base/text.h"
#include "platform/system/file.h"

namespace tunefleet::server {
namespace {

namespace fs = std::filesystem;

constexpr int kHomeFd = 3;
constexpr std::string_view kHomeInChild = "/proc/self/fd/3";
constexpr std::chrono::milliseconds kPollInterval(10);
// How long an earlier PostgreSQL gets to end by itself, and then in all.
constexpr std::chrono::seconds kLeftoverGrace(2);
constexpr std::chrono::seconds kLeftoverLimit(60);
constexpr std::uintmax_t kLogLimitBytes = 4 << 20;
constexpr std::size_t kQuotedOutputBytes = 2000;

Error CannotProceed(const std::string& message) {
  return {Error::Code::kFailedPrecondition, message};
}

FileLock LockFolder(const fs::path& folder) {
  MakePrivateFolder(folder.parent_path());
  MakePrivateFolder(folder);
  if (chmod(folder.c_str(), 0700) != 0) throw SystemError("cannot use " + folder.string());
  // A server that was killed a moment ago may still hold the lock while the kernel clears it away.
  const Deadline deadline = DeadlineIn(std::chrono::seconds(1));
  do {
    if (auto lock = FileLock::TryAcquire(folder / "lock")) return std::move(*lock);
    std::this_thread::sleep_for(kPollInterval);
  } while (std::chrono::steady_clock::now() < deadline);
  throw CannotProceed("another server is using the data folder " + folder.parent_path().string() +
                      "; stop it, or choose another folder");
}

UserId UnprivilegedUser() {
  for (const char* name : {"postgres", "nobody"}) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    getpwnam_r(name, &entry, buffer.data(), buffer.size(), &found);
    if (found != nullptr && entry.pw_uid != 0) return {entry.pw_uid, entry.pw_gid};
  }
  throw CannotProceed(
      "PostgreSQL does not run as root, and there is no user \"postgres\" or \"nobody\" to run it "
      "as; add one, or start the server as an ordinary user");
}

// Makes `home`. For root, returns the user who owns it: the same as before, if there was one.
std::optional<UserId> PrepareHome(const fs::path& home) {
  MakePrivateFolder(home);
  if (geteuid() != 0) return std::nullopt;
  struct stat facts{};
  if (stat(home.c_str(), &facts) != 0) throw SystemError("cannot use " + home.string());
  if (facts.st_uid != 0) return UserId{facts.st_uid, facts.st_gid};

  UserId user = UnprivilegedUser();
  const auto hand_over = [&](const fs::path& path) {
    if (lchown(path.c_str(), user.uid, user.gid) == 0) return;
    throw SystemError("cannot give " + path.string() + " to the user that PostgreSQL runs as");
  };
  // It is not empty if root has copied it from elsewhere.
  for (const auto& entry : fs::recursive_directory_iterator(home)) hand_over(entry.path());
  hand_over(home);
  return user;
}

// Line `number` of a file, counted from 1; empty if there is none.
std::string LineOf(const fs::path& path, int number) {
  std::ifstream file(path);
  std::string line;
  while (number-- > 0) {
    if (!std::getline(file, line)) return {};
  }
  return line;
}

bool IsReady(const fs::path& pid_file) {
  constexpr int kStatusLine = 8;  // What pg_ctl reads, too.
  return LineOf(pid_file, kStatusLine).starts_with("ready");
}

// PostgreSQL shows its cluster_name in the command line of each of its processes.
void KillProcessesOfCluster(const std::string& name) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const std::string pid = entry.path().filename();
    if (pid.find_first_not_of("0123456789") == std::string::npos &&
        LineOf(entry.path() / "comm", 1) == "postgres" &&
        LineOf(entry.path() / "cmdline", 1).find(name) != std::string::npos) {
      kill(std::stoi(pid), SIGKILL);
    }
  }
}

std::string EndOfLog(const fs::path& log, std::size_t from) {
  const std::string text = ReadFile(log);
  if (text.size() > from + kQuotedOutputBytes) from = text.size() - kQuotedOutputBytes;
  return CleanText(text.substr(std::min(from, text.size())), kQuotedOutputBytes);
}

}  // namespace

Cluster::Cluster(const fs::path& data_dir)
    : folder_(fs::absolute(data_dir) / "postgres"),
      home_(folder_ / "home"),
      lock_(LockFolder(folder_)),
      user_(PrepareHome(home_)),
      home_fd_(OpenFile(home_, O_RDONLY | O_DIRECTORY)) {
  FinishAdoption();
}

std::optional<std::string> Cluster::Version() const {
  if (!fs::exists(home_ / "cluster")) return std::nullopt;
  std::string version = LineOf(home_ / "cluster/PG_VERSION", 1);
  if (!version.empty()) return version;
  throw CannotProceed((home_ / "cluster").string() + " is damaged: it has no PG_VERSION");
}

void Cluster::MakeDraft(const PostgresPrograms& programs) const {
  const Fd home = ClaimHome();
  fs::remove_all(home_ / "draft");
  RunPostgresTool(InHome(programs.Command("initdb", {"--pgdata", fs::path(kHomeInChild) / "draft",
                                                     "--username=tunefleet", "--auth=trust",
                                                     "--encoding=UTF8", "--locale=C"}),
                         home),
                  "cannot make a database in " + folder_.string());
}

void Cluster::AdoptDraft() const {
  fs::rename(home_ / "draft", home_ / "next");
  SyncHome();
  FinishAdoption();
}

// If we are killed between any two steps, the next server takes the remaining ones.
void Cluster::FinishAdoption() const {
  if (!fs::exists(home_ / "next")) return;
  if (const auto version = Version()) fs::rename(home_ / "cluster", PlaceForOld(*version));
  fs::rename(home_ / "next", home_ / "cluster");
  SyncHome();
}

fs::path Cluster::PlaceForOld(const std::string& version) const {
  return home_ / ("cluster-" + version);
}

void Cluster::SyncHome() const {
  if (fsync(home_fd_.get()) != 0) throw SystemError("cannot write " + home_.string());
}

Process Cluster::Start(const PostgresPrograms& programs, const std::stop_token& stop,
                       Copy copy) const {
  const fs::path data = copy == Copy::kDraft ? "draft" : "cluster";
  const fs::path pid_file = home_ / data / "postmaster.pid";
  const Fd home = ClaimHome();
  // Nothing runs on this cluster now, but PostgreSQL would believe these if their pid was reused.
  fs::remove(pid_file);
  fs::remove(home_ / ".s.PGSQL.5432.lock");

  const fs::path log_path = folder_ / "log";
  const Fd log = OpenFile(log_path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (fs::file_size(log_path) > kLogLimitBytes) fs::resize_file(log_path, 0);
  const std::size_t log_start = fs::file_size(log_path);

  ProcessOptions options =
      InHome(programs.Command(
                 "postgres", {"-D", kHomeInChild / data, "--listen_addresses=", "--port=5432",
                              "--unix_socket_directories=" + std::string(kHomeInChild),
                              "--cluster_name=" + Name(),
                              // Files in the cluster, since those in /dev/shm would outlast a kill.
                              "--dynamic_shared_memory_type=mmap", "--log_checkpoints=off"}),
             home);
  options.descriptors[STDOUT_FILENO] = options.descriptors[STDERR_FILENO] = log.get();
  options.death_signal = SIGINT;
  Process postmaster(options);
  // No time limit: recovery takes as long as there is log to replay.
  while (!IsReady(pid_file) && !stop.stop_requested()) {
    if (const auto status = postmaster.WaitFor(kPollInterval)) {
      throw CannotProceed("the PostgreSQL in " + folder_.string() + " did not start (" +
                          status->Describe() + "):\n" + EndOfLog(log_path, log_start));
    }
  }
  return postmaster;
}

// Every process of PostgreSQL inherits this descriptor and the lock on it. So to get the lock is to
// know that all those of the last run are gone, without trusting any pid.
Fd Cluster::ClaimHome() const {
  Fd home = OpenFile(home_, O_RDONLY | O_DIRECTORY);
  const auto start = std::chrono::steady_clock::now();
  while (flock(home.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw SystemError("cannot lock " + home_.string());
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kLeftoverLimit) {
      throw CannotProceed("an earlier PostgreSQL in " + folder_.string() + " does not end");
    }
    if (waited > kLeftoverGrace) KillProcessesOfCluster(Name());
    std::this_thread::sleep_for(kPollInterval);
  }
  return home;
}

ProcessOptions Cluster::InHome(ProcessOptions command, const Fd& home) const {
  command.user = user_;
  command.descriptors[kHomeFd] = home.get();
  return command;
}

// Unique on this machine, and not the start of any other cluster's name.
std::string Cluster::Name() const {
  struct stat facts{};
  if (fstat(home_fd_.get(), &facts) != 0) throw SystemError("cannot use " + home_.string());
  return "tunefleet[" + std::to_string(facts.st_dev) + "," + std::to_string(facts.st_ino) + "]";
}

std::string Cluster::ConnectionString(std::string_view database) const {
  std::string quoted;
  for (const char c : database) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  // All is spelled out, so that the PG* variables meant for another database do not apply.
  return "host=/proc/" + fs::read_symlink("/proc/self").string() + "/fd/" +
         std::to_string(home_fd_.get()) + " hostaddr='' port=5432 user=tunefleet dbname='" +
         quoted + "' options='' client_encoding=UTF8 gssencmode=disable channel_binding=disable";
}

}  // namespace tunefleet::server
