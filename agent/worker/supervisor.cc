#include "agent/worker/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "agent/worker/protocol/frame.h"
#include "platform/isolation/isolator.h"
#include "platform/system/fd.h"
#include "platform/system/process_tree.h"
#include "platform/system/remove_tree.h"

namespace tunefleet::agent {
namespace {

// The child's wait status, or nothing if we are told to stop first.
std::optional<int> AwaitChild(pid_t child, const sigset_t& signals) {
  while (true) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) return std::nullopt;
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return status;
    }
  }
}

// Orphans become our children, so when there is none to wait for, all are gone.
void KillDescendants() {
  do {
    for (const pid_t pid : Descendants(getpid())) kill(pid, SIGKILL);
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  } while (waitpid(-1, nullptr, WNOHANG) >= 0 && usleep(200) == 0);
}

[[noreturn]] void EndBySignal(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  std::_Exit(1);
}

}  // namespace

void ForkUnderSupervisor(const std::filesystem::path& folder) {
  sigset_t all{};
  sigset_t previous{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  Isolator isolator(Isolation::TakeFromParent());
  const pid_t child = fork();
  if (child < 0) throw SystemError("cannot fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != isolator.parent_id()) std::_Exit(1);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    std::ofstream("/proc/self/oom_score_adj") << 1000;  // Rather a trial than the agent.
    isolator.Enter(folder);
    return;
  }

  isolator.Serve();
  close(kChannelFd);
  close(kProgressFd);
  const std::optional<int> status = AwaitChild(child, all);
  KillDescendants();
  RemoveTree(folder);
  if (status && WIFEXITED(*status)) std::_Exit(WEXITSTATUS(*status));
  EndBySignal(status ? WTERMSIG(*status) : SIGTERM);
}

}  // namespace tunefleet::agent
