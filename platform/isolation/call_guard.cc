#include "platform/isolation/call_guard.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "platform/isolation/connection.h"
#include "platform/isolation/landlock.h"
#include "platform/system/process_tree.h"

namespace tunefleet {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kOwnArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kOwnArchitecture = AUDIT_ARCH_AARCH64;
#endif
constexpr std::uint32_t kFirstX32Call = 1U << 30;
constexpr std::uint32_t kRefuseCall = SECCOMP_RET_ERRNO | EPERM;
constexpr std::uint32_t kLackCall = SECCOMP_RET_ERRNO | ENOSYS;

// The interface of seccomp_unotify(2), which the headers that the package is built with lack.
struct HeldCall {
  std::uint64_t id;
  std::uint32_t pid;
  std::uint32_t flags;
  seccomp_data data;
};

struct CallAnswer {
  std::uint64_t id;
  std::int64_t val;
  std::int32_t error;
  std::uint32_t flags;
};

constexpr std::uint32_t kHoldCall = 0x7fc00000;
constexpr std::uint32_t kLetCallGoOn = 1;
constexpr std::uint64_t kMakeListener = 1U << 3;
constexpr std::uint64_t kWaitThroughSignals = 1U << 5;  // Since Linux 5.19.
constexpr auto kReceiveCall = _IOWR('!', 0, HeldCall);
constexpr auto kSendAnswer = _IOWR('!', 1, CallAnswer);
constexpr auto kIsCallHeld = _IOR('!', 2, std::uint64_t);  // The number that every version takes.

struct CallWord {
  std::uint32_t offset;  // In seccomp_data.
  std::uint32_t value;
};

CallWord CallIs(std::uint32_t number) { return {offsetof(seccomp_data, nr), number}; }

CallWord ArgumentIs(std::size_t index, std::uint32_t value, bool upper_half = false) {
  const std::size_t offset = offsetof(seccomp_data, args) + 8 * index + (upper_half ? 4 : 0);
  return {static_cast<std::uint32_t>(offset), value};
}

std::vector<sock_filter> CallFilter(int landlock_version) {
  std::vector<sock_filter> steps = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kOwnArchitecture, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kFirstX32Call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, kLackCall)};
  // The first rule whose words all match decides.
  const auto rule = [&](std::initializer_list<CallWord> words, std::uint32_t action) {
    auto to_next_rule = static_cast<std::uint8_t>(2 * words.size() + 1);
    for (const CallWord& word : words) {
      to_next_rule -= 2;
      steps.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, word.offset));
      steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, word.value, 0, to_next_rule));
    }
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, action));
  };
  // A limit on CPU time ends a process too.
  rule({CallIs(SYS_prlimit64), ArgumentIs(0, 0)}, SECCOMP_RET_ALLOW);
  rule({CallIs(SYS_prlimit64), ArgumentIs(2, 0), ArgumentIs(2, 0, true)}, SECCOMP_RET_ALLOW);
  rule({CallIs(SYS_prlimit64)}, kRefuseCall);
  if (landlock_version < kLandlockStopsSignals) {
    for (const std::uint32_t call :
         {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo}) {
      rule({CallIs(call)}, kHoldCall);
    }
    rule({CallIs(SYS_fcntl), ArgumentIs(1, F_SETOWN)}, kHoldCall);
    // These name their target in a way that the caller could change after we have looked.
    rule({CallIs(SYS_pidfd_send_signal)}, kLackCall);
    rule({CallIs(SYS_fcntl), ArgumentIs(1, F_SETOWN_EX)}, kRefuseCall);
    rule({CallIs(SYS_ioctl), ArgumentIs(1, FIOSETOWN)}, kRefuseCall);
    rule({CallIs(SYS_ioctl), ArgumentIs(1, SIOCSPGRP)}, kRefuseCall);
  }
  if (landlock_version < kLandlockStopsConnections) {
    rule({CallIs(SYS_connect)}, kHoldCall);
    // This connects without that call. Datagrams, which NCCL and UCX need, are sent unjudged: they
    // reach no socket of another type.
    rule({CallIs(SYS_io_uring_setup)}, kLackCall);
  }
  rule({}, SECCOMP_RET_ALLOW);
  return steps;
}

// `field` is one of /proc/ID/status, for a process or a thread; 0 if there is none.
pid_t RelativeOf(std::int64_t id, std::string_view field) {
  std::ifstream status("/proc/" + std::to_string(id) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoi(line.substr(field.size()));
  }
  return 0;
}

// A negative id is a group's, and stands for the process that has made it.
bool IsOurDescendant(std::int64_t id) {
  pid_t parent = RelativeOf(std::abs(id), "PPid:");
  while (parent != 0 && parent != getpid()) parent = RelativeOf(parent, "PPid:");
  return parent != 0;
}

void JudgeSignal(const Fd& listener, const HeldCall& call) {
  const bool sets_owner = call.data.nr == SYS_fcntl;
  const auto target = static_cast<pid_t>(call.data.args[sets_owner ? 2 : 0]);
  CallAnswer answer{};
  answer.id = call.id;
  std::vector<pid_t> members;
  if ((sets_owner && target == 0) || (target != -1 && IsOurDescendant(target))) {
    answer.flags = kLetCallGoOn;
  } else {
    if (call.data.nr == SYS_kill && target <= 0) {  // The group may hold others, such as us.
      const std::int64_t group =
          target == 0 ? getpgid(static_cast<pid_t>(call.pid)) : -std::int64_t{target};
      members = Descendants(getpid());
      std::erase_if(members, [&](pid_t pid) { return target != -1 && getpgid(pid) != group; });
    }
    if (members.empty()) answer.error = -ESRCH;  // As in a PID namespace.
  }
  // First, or a signal to the caller would make it start the call again.
  if (ioctl(listener.get(), kSendAnswer, &answer) != 0) return;
  for (const pid_t pid : members) kill(pid, static_cast<int>(call.data.args[1]));
}

// What the threads that answer calls share.
struct Judge {
  Fd listener;
  FileRules sockets;
  // A container's own filter may forbid it. This is asked once, where no job has a say.
  bool can_borrow = static_cast<bool>(BorrowDescriptor(getpid(), listener.get()));
};

// We connect the caller's socket ourselves, or it could change the address after we have looked.
void JudgeConnection(const Judge& judge, const HeldCall& call) {
  const auto caller = static_cast<pid_t>(call.pid);
  const Connection connection(caller, call.data.args[1], static_cast<socklen_t>(call.data.args[2]),
                              judge.sockets);
  CallAnswer answer{};
  answer.id = call.id;
  if (connection.refusal() != 0) {
    answer.error = -connection.refusal();
  } else if (!judge.can_borrow) {
    answer.flags = kLetCallGoOn;
  } else {
    const Fd socket =
        BorrowDescriptor(RelativeOf(caller, "Tgid:"), static_cast<int>(call.data.args[0]));
    // If the caller has ended, its id may be another's by now.
    if (ioctl(judge.listener.get(), kIsCallHeld, &call.id) != 0) return;
    answer.error = -connection.Make(socket);
  }
  ioctl(judge.listener.get(), kSendAnswer, &answer);
}

void JudgeCalls(const std::shared_ptr<const Judge>& judge) {
  const Fd& listener = judge->listener;
  pollfd waiting{listener.get(), POLLIN, 0};
  while (TEMP_FAILURE_RETRY(poll(&waiting, 1, -1)) > 0 && (waiting.revents & POLLHUP) == 0) {
    HeldCall call{};
    if (ioctl(listener.get(), kReceiveCall, &call) != 0) continue;
    if (call.data.nr != SYS_connect) {
      JudgeSignal(listener, call);
      continue;
    }
    try {
      std::thread([judge, call] { JudgeConnection(*judge, call); }).detach();  // It may block.
    } catch (const std::system_error&) {
      const CallAnswer answer{.id = call.id, .val = 0, .error = -EAGAIN, .flags = 0};
      ioctl(listener.get(), kSendAnswer, &answer);
    }
  }
}

// Sends `fd`, or without one receives one. Gives it, or -1.
int PassDescriptor(const Fd& socket, int fd = -1) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof fd);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  if ((fd < 0 ? recvmsg(socket.get(), &message, 0) : sendmsg(socket.get(), &message, 0)) != 1) {
    return -1;
  }
  std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
  return fd;
}

}  // namespace

CallGuard::CallGuard(int landlock_version) : landlock_version_(landlock_version) {
  if (landlock_version >= kLandlockStopsConnections) return;
  auto [parent_end, child_end] = MakeSocketPair();
  parent_end_ = std::move(parent_end);
  child_end_ = std::move(child_end);
}

void CallGuard::Enter() {
  parent_end_.Reset();
  const Fd socket = std::move(child_end_);
  std::vector<sock_filter> steps = CallFilter(landlock_version_);
  const sock_fprog filter{static_cast<std::uint16_t>(steps.size()), steps.data()};
  // Before Linux 5.16 a filter otherwise turns off some speculation, which would change timings.
  const auto flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW | (socket ? kMakeListener : 0);
  const auto install = [&](std::uint64_t more) {
    return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | more, &filter));
  };
  // A signal would otherwise end the caller's wait for a connection that we go on to make.
  int result = install(socket ? kWaitThroughSignals : 0);
  if (result < 0 && errno == EINVAL) result = install(0);
  if (result < 0 || (socket && PassDescriptor(socket, Fd(result).get()) < 0)) {
    throw SystemError("cannot use seccomp");
  }
}

void CallGuard::Serve(FileRules sockets) {
  child_end_.Reset();
  if (!parent_end_) return;
  // There is none if the child has failed, which it reports itself.
  if (Fd listener(PassDescriptor(parent_end_)); listener) {
    std::thread(JudgeCalls,
                std::make_shared<const Judge>(Judge{std::move(listener), std::move(sockets)}))
        .detach();
  }
}

}  // namespace tunefleet
