#include "platform/system/signals.h"

#include <unistd.h>

#include <atomic>
#include <string_view>
#include <utility>

namespace tunefleet {
namespace {

// The signals that end a process by default.
constexpr std::pair<int, std::string_view> kSignalNames[] = {
    {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
    {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
    {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
    {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
    {SIGXFSZ, "SIGXFSZ"}, {SIGPROF, "SIGPROF"}, {SIGIO, "SIGIO"},     {SIGSYS, "SIGSYS"},
};

std::atomic<int> stop_wake_fd = -1;
std::atomic<int> first_stop_signal = 0;

void NoteStopSignal(int signal) {
  int none = 0;
  if (!first_stop_signal.compare_exchange_strong(none, signal)) return;
  const int saved_errno = errno;
  TEMP_FAILURE_RETRY(write(stop_wake_fd, "x", 1));
  errno = saved_errno;
}

}  // namespace

std::string DescribeSignal(int signal) {
  std::string words = "signal " + std::to_string(signal);
  for (const auto& [number, name] : kSignalNames) {
    if (number == signal) words.append(" (").append(name).append(")");
  }
  return words;
}

// A handler, rather than sigwait, works whatever threads the libraries have started before.
StopSignals::StopSignals() {
  first_stop_signal = 0;
  stop_wake_fd = wake_.write.get();
  struct sigaction action{};
  action.sa_handler = NoteStopSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, &previous_term_);
  sigaction(SIGINT, &action, &previous_int_);
}

StopSignals::~StopSignals() {
  sigaction(SIGTERM, &previous_term_, nullptr);
  sigaction(SIGINT, &previous_int_, nullptr);
  stop_wake_fd = -1;
}

int StopSignals::Wait() const { return *WaitUntil(kNoDeadline); }

std::optional<int> StopSignals::WaitUntil(Deadline deadline) const {
  if (!WaitReadable(fd(), deadline)) return std::nullopt;
  return first_stop_signal.load();
}

void StopSignals::Request() const { NoteStopSignal(SIGTERM); }

BlockedSignals::BlockedSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous_);
}

BlockedSignals::~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

}  // namespace tunefleet
