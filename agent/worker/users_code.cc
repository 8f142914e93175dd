#include "agent/worker/users_code.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "agent/verify/failure.h"
#include "agent/worker/protocol/frame.h"
#include "core/base/error.h"

namespace tunefleet::agent {
namespace {

std::atomic<std::uint64_t> resumptions;

Failure Crashed(const std::string& message) {
  return {v1::TRIAL_STATUS_CRASHED, message, Failure::Trait::kDamaging};
}

bool HasChildren() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

[[noreturn]] void ThrowAsOurs(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Crashed(fmt::format("the kernel threw an exception: {}", error.what()));
  } catch (...) {
    throw Crashed("the kernel threw an exception");
  }
}

}  // namespace

std::optional<femode_t> ChangedFloatMode() {
  // A mode holds the flags of past exceptions too, so no constant can stand for the default.
  femode_t mode{};
  femode_t usual{};
  fegetmode(&mode);
  fesetmode(FE_DFL_MODE);
  fegetmode(&usual);
  fesetmode(&mode);
  return std::memcmp(&mode, &usual, sizeof mode) == 0 ? std::nullopt : std::optional(mode);
}

UsersCode::UsersCode(Progress& progress)
    : progress_(progress), pid_(getpid()), folder_(std::filesystem::current_path()) {
  for (int fd = 0; fd <= kChannelFd; ++fd) descriptors_.push_back(IdOf(fd));
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that a double fork shows as a child too.

  struct sigaction action{};
  action.sa_handler = [](int) { ++resumptions; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGCONT, &action, nullptr);
}

void UsersCode::Call(Stage stage, const std::function<void()>& code) {
  // A driver may keep a process of its own, which is started with its context.
  const bool had_children = HasChildren();
  std::exception_ptr thrown;
  progress_.Enter(stage);
  if (float_mode_) fesetmode(&*float_mode_);
  try {
    code();
  } catch (...) {
    thrown = std::current_exception();
  }
  if (getpid() != pid_) std::_Exit(0);
  float_mode_ = ChangedFloatMode();
  if (float_mode_) fesetmode(FE_DFL_MODE);
  changed_process_ = changed_process_ || float_mode_;
  progress_.Enter(Stage::kOwnWork);

  if (thrown) ThrowAsOurs(thrown);
  if (!had_children && HasChildren()) {
    throw Crashed("the kernel forked a child process and did not wait for it; it was killed");
  }
}

std::uint64_t UsersCode::Resumptions() { return resumptions; }

bool UsersCode::Tidy() const {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (IdOf(fd) != descriptors_[fd]) return false;
  }
  return std::fflush(stdout) == 0 && chdir(folder_.c_str()) == 0;
}

bool UsersCode::ChannelIntact() const { return IdOf(kChannelFd) == descriptors_[kChannelFd]; }

UsersCode::FileId UsersCode::IdOf(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 ? FileId(file.st_dev, file.st_ino) : FileId();
}

}  // namespace tunefleet::agent
