#include "platform/isolation/isolator.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "platform/isolation/landlock.h"
#include "platform/isolation/private_root.h"
#include "platform/system/file.h"
#include "platform/system/user.h"

namespace tunefleet {
namespace {

// No terminals, and no disks.
constexpr char kDevicesForComputing[] =
    "/dev/{null,zero,full,random,urandom,"
    // GPUs: NVIDIA's, also on Tegra; AMD's; Intel's and others'; those under WSL; Arm's.
    "nvidia*,nvmap,nvgpu,nvhost-*,kfd,dri,accel,dxg,mali*,"
    // What MPI and NCCL copy through.
    "infiniband,gdrdrv,hfi1*,cxi*,knem,xpmem}";

std::vector<std::filesystem::path> DevicesForComputing() {
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only one thread can be isolated.
  glob(kDevicesForComputing, GLOB_BRACE, nullptr, &found);
  std::vector<std::filesystem::path> devices(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return devices;
}

// The user and the group keep their numbers.
void EnterNamespaces() {
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC) != 0) {
    throw SystemError("cannot make a user namespace");
  }
  WriteFile("/proc/self/setgroups", "deny");
  WriteFile("/proc/self/uid_map", user);
  WriteFile("/proc/self/gid_map", group);
}

// The first process of a PID namespace is immune to its own signals, so no job can be that one.
[[noreturn]] void BeFirstProcess(Pipe lifeline) {
  HideProcess();                     // It still has the node's files.
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // It may be stopped when the lifeline closes.
  std::signal(SIGCHLD, SIG_IGN);     // The kernel then reaps the orphans.
  lifeline.write.Reset();
  for (int fd = 0; fd < lifeline.read.get(); ++fd) close(fd);  // Others wait for their ends.
  (void)WaitReadable(lifeline.read.get(), kNoDeadline);
  std::_Exit(0);
}

void DropCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  // Without the second, root would get them back with its next program.
  if (syscall(SYS_capset, &header, none.data()) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    throw SystemError("cannot give up privileges");
  }
}

// From driver 570 on, CUDA fails unless it can name its threads in /proc/self/task. For all of a
// job's processes that takes the whole of /proc, which is too much if it lets root set up the
// system.
void AddProcesses(Isolation& isolation) {
  const bool reaches_system = access("/proc/sys/kernel/core_pattern", W_OK) == 0;
  isolation.readable.emplace_back("/proc");
  isolation.writable.emplace_back(reaches_system ? "/proc/self" : "/proc");
}

// OpenMP and MPI need /dev/shm, and Landlock cannot give a process one of its own.
void AddSharedMemory(Isolation& isolation) {
  const auto is_there = [](const std::filesystem::path& path) {
    std::error_code missing;
    return AccessTo({{"/dev/shm", FileAccess::kRead}}, std::filesystem::canonical(path, missing)) ==
           FileAccess::kRead;
  };
  if (std::ranges::none_of(isolation.hidden, is_there)) isolation.writable.emplace_back("/dev/shm");
}

}  // namespace

Isolator::Isolator(Isolation isolation) : isolation_(std::move(isolation)), parent_id_(getpid()) {
  if (!isolation_.namespaces) {
    if (isolation_.landlock) guard_.emplace(LandlockVersion());
    return;
  }
  EnterNamespaces();
  parent_id_ = 0;
  Pipe lifeline = MakePipe();
  const pid_t first = fork();
  if (first < 0) throw SystemError("cannot fork");
  if (first == 0) BeFirstProcess(std::move(lifeline));
  lifeline_ = std::move(lifeline.write);
}

void Isolator::Enter(const std::filesystem::path& folder) {
  if (!isolation_.is_on()) return;
  lifeline_.Reset();
  for (const auto& device : DevicesForComputing()) isolation_.writable.push_back(device);
  if (isolation_.namespaces) {
    EnterPrivateRoot(isolation_, folder);
    isolation_.hidden.clear();  // They are not in there.
    isolation_.writable.emplace_back("/tmp");
  }
  std::filesystem::current_path(folder);
  DropCapabilities();
  if (!isolation_.landlock) return;
  AddProcesses(isolation_);
  AddSharedMemory(isolation_);
  RestrictWithLandlock(isolation_.Rules());
  if (guard_) guard_->Enter();
}

void Isolator::Serve() {
  if (!guard_) return;
  AddSharedMemory(isolation_);
  FileRules sockets = isolation_.Rules();
  // CUDA's MPS. It is named as it stands, since anybody could have put a link there.
  sockets.emplace("/tmp/nvidia-mps", FileAccess::kRead);
  guard_->Serve(std::move(sockets));
}

}  // namespace tunefleet
