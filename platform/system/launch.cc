#include "platform/system/launch.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "platform/system/host.h"
#include "platform/system/signals.h"

namespace tunefleet {
namespace {

Error CannotRun(const std::string& program, const std::string& cause) {
  return {Error::Code::kFailedPrecondition, "cannot run " + program + ": " + cause};
}

std::string ResolveProgram(const std::vector<std::string>& argv) {
  if (argv.empty() || argv[0].empty()) throw BadInput("the command names no program");
  if (argv[0].find('/') != std::string::npos) return argv[0];
  if (const auto found = FindOnPath(argv[0])) return found->string();
  throw CannotRun(argv[0], "it is not on PATH");
}

std::vector<std::string> MergeEnvironment(const ProcessOptions& options) {
  std::vector<std::string> variables;
  for (char** entry = environ; options.inherit_environment && *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!options.environment.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(variable);
    }
  }
  for (const auto& [name, value] : options.environment) {
    variables.emplace_back(name).append("=").append(value);
  }
  return variables;
}

std::vector<char*> ExecList(const std::vector<std::string>& strings) {
  std::vector<char*> list;
  list.reserve(strings.size() + 1);
  for (const std::string& text : strings) list.push_back(const_cast<char*>(text.c_str()));
  list.push_back(nullptr);
  return list;
}

Fd CopyAbove(int fd, int floor) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, floor + 1));
  if (!copy) throw SystemError("cannot hand a descriptor to a child process");
  return copy;
}

void CloseRange(unsigned first, unsigned last) {
  if (first > last) return;
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, last, 0) == 0) return;
#endif
  rlimit open_files{};  // Before Linux 5.9.
  getrlimit(RLIMIT_NOFILE, &open_files);
  const rlim_t end = std::min({open_files.rlim_cur, rlim_t{last} + 1, rlim_t{1} << 20});
  for (rlim_t fd = first; fd < end; ++fd) close(static_cast<int>(fd));
}

void UnblockSignals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// An ignored SIGCHLD is inherited, and would make the kernel throw our children's statuses away.
void KeepExitStatuses() {
  struct sigaction current{};
  sigaction(SIGCHLD, nullptr, &current);
  if (current.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

struct Launch::Report {
  pid_t pid;
  int error_number;
  const char* failed_step;  // A literal, so valid on both sides of the fork. Null: no failure.
};

Launch::Launch(const ProcessOptions& options)
    : options_(options),
      program_(ResolveProgram(options.argv)),
      variables_(MergeEnvironment(options)),
      argv_(ExecList(options.argv)),
      envp_(ExecList(variables_)),
      reports_(MakePipe()) {
  const Fd null_device(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null_device) throw SystemError("cannot open /dev/null");
  std::map<int, int> descriptors = options.descriptors;
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) descriptors.try_emplace(fd, null_device.get());
  const int highest = descriptors.rbegin()->first;
  for (const auto& [child_fd, ours] : descriptors) {
    handovers_.push_back({child_fd, CopyAbove(ours, highest)});
  }
  reports_.write = CopyAbove(reports_.write.get(), highest);
}

pid_t Launch::StartChild(const Pipe* lifeline) {
  if (lifeline != nullptr) tied_parent_ = getpid();
  const pid_t pid = Fork();
  if (pid == 0) {
    if (setpgid(0, 0) != 0) Fail("cannot make its process group: ");
    if (lifeline != nullptr) TieTo(*lifeline);
    Exec();
  }
  try {
    AwaitExec();
  } catch (const Error&) {
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    throw;
  }
  return pid;
}

pid_t Launch::StartDetached() {
  const pid_t middle = Fork();
  if (middle == 0) {
    const pid_t daemon = fork();
    if (daemon < 0) Fail("cannot fork: ");
    if (daemon > 0) _exit(0);
    const Report report{getpid(), 0, nullptr};
    if (setsid() < 0 || write(reports_.write.get(), &report, sizeof report) < 0) {
      Fail("cannot detach it: ");
    }
    Exec();
  }
  TEMP_FAILURE_RETRY(waitpid(middle, nullptr, 0));
  return AwaitExec();
}

pid_t Launch::Fork() {
  KeepExitStatuses();
  const BlockedSignals blocked;  // So that none of our handlers runs in the child.
  const pid_t pid = fork();
  if (pid < 0) throw SystemError("cannot start " + options_.argv[0]);
  for (int number = 1; pid == 0 && number < NSIG; ++number) std::signal(number, SIG_DFL);
  return pid;
}

pid_t Launch::AwaitExec() {
  reports_.write.Reset();
  Report report{};
  while (TEMP_FAILURE_RETRY(read(reports_.read.get(), &report, sizeof report)) > 0) {
    if (report.failed_step != nullptr) {
      throw CannotRun(options_.argv[0],
                      report.failed_step + std::generic_category().message(report.error_number));
    }
  }
  return report.pid;
}

void Launch::Exec() {
  if (!options_.working_dir.empty() && chdir(options_.working_dir.c_str()) != 0) {
    Fail("cannot enter its working folder: ");
  }
  ArrangeDescriptors();
  ApplyLimits();
  BecomeUser();
  if (options_.no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    Fail("cannot deny it new privileges: ");
  }
  if (tied_parent_ != 0) {  // After the change of user, which clears it.
    prctl(PR_SET_PDEATHSIG, options_.death_signal);
    if (getppid() != tied_parent_) _exit(127);
  }
  UnblockSignals();
  execve(program_.c_str(), argv_.data(), envp_.data());
  Fail("");
}

void Launch::Fail(const char* step) const {
  const Report report{getpid(), errno, step};
  _exit(write(reports_.write.get(), &report, sizeof report) < 0 ? 126 : 127);
}

// PR_SET_PDEATHSIG reaches only the child. To reach what it forks as well, both ends of a pipe that
// only the parent keeps are set to signal the group: whichever the kernel closes first when the
// parent ends, the other one fires.
void Launch::TieTo(const Pipe& lifeline) const {
  for (const int end : {lifeline.read.get(), lifeline.write.get()}) {
    fcntl(end, F_SETOWN, -getpid());
    fcntl(end, F_SETSIG, options_.death_signal);
    fcntl(end, F_SETFL, O_ASYNC);
  }
}

void Launch::ApplyLimits() const {
  for (const auto& [resource, value] : options_.limits) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) Fail("cannot read a resource limit: ");
    limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(value, limit.rlim_max);
    if (setrlimit(resource, &limit) != 0) Fail("cannot set a resource limit: ");
  }
}

void Launch::BecomeUser() const {
  if (!options_.user) {
    // Under FileRights the system would take the program for a set-user-ID one.
    setfsuid(geteuid());
    setfsgid(getegid());
    return;
  }
  // System calls, because the C library's versions take locks to reach every thread.
  const auto& [uid, gid, groups] = *options_.user;
  if (syscall(SYS_setgroups, groups.size(), groups.data()) != 0 || syscall(SYS_setgid, gid) != 0 ||
      syscall(SYS_setuid, uid) != 0) {
    Fail("cannot change to its user: ");
  }
}

void Launch::ArrangeDescriptors() {
  unsigned next = 0;
  for (const Handover& handover : handovers_) {
    if (dup2(handover.source.get(), handover.child_fd) < 0) Fail("cannot pass a descriptor: ");
    if (handover.child_fd > 0) CloseRange(next, handover.child_fd - 1);
    next = handover.child_fd + 1;
  }
  CloseRange(next, reports_.write.get() - 1);
  CloseRange(reports_.write.get() + 1, ~0U);
}

}  // namespace tunefleet
