#include "platform/system/user.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <sstream>

#include "platform/system/fd.h"

namespace tunefleet {
namespace {

constexpr id_t kNoId = static_cast<id_t>(-1);

// The numbers of "1:2:3", or none if it is anything else.
std::vector<id_t> ReadIds(const std::string& text) {
  std::vector<id_t> ids;
  std::istringstream parts(text + ":");
  for (std::string part; std::getline(parts, part, ':');) {
    const char* const end = part.data() + part.size();
    const auto [stop, error] = std::from_chars(part.data(), end, ids.emplace_back());
    if (error != std::errc() || stop != end || ids.back() == kNoId) return {};
  }
  return ids;
}

std::vector<gid_t> GroupsOf(const passwd& account) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (getgrouplist(account.pw_name, account.pw_gid, groups.data(), &count) < 0) {
    groups.resize(count);
  }
  groups.resize(count);
  return groups;
}

bool TakeFileRights(const UserId& user) {
  // A change of rights clears both of these.
  int death_signal = 0;
  prctl(PR_GET_PDEATHSIG, &death_signal);
  const bool hidden = prctl(PR_GET_DUMPABLE) == 0;
  // The C library's setgroups would reach every thread.
  if (syscall(SYS_setgroups, user.groups.size(), user.groups.data()) != 0) return false;
  setfsgid(user.gid);
  setfsuid(user.uid);
  prctl(PR_SET_PDEATHSIG, death_signal);
  if (hidden) HideProcess();
  const UserId taken = FileUser();  // Neither call tells of a failure.
  errno = EPERM;
  return taken.uid == user.uid && taken.gid == user.gid;
}

}  // namespace

UserId FindUser(const std::string& name) {
  const std::vector<id_t> ids = ReadIds(name);
  if (ids.size() > 1) return {ids[0], ids[1], {ids.begin() + 1, ids.end()}};
  passwd account{};
  passwd* found = nullptr;
  std::vector<char> buffer(65536);
  getpwnam_r(name.c_str(), &account, buffer.data(), buffer.size(), &found);
  if (found == nullptr && ids.size() == 1) {
    getpwuid_r(ids[0], &account, buffer.data(), buffer.size(), &found);
  }
  if (found == nullptr) throw BadInput("there is no user \"" + name + "\"");
  return {account.pw_uid, account.pw_gid, GroupsOf(account)};
}

UserId FileUser() {
  std::vector<gid_t> groups(getgroups(0, nullptr));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) groups.clear();
  return {static_cast<uid_t>(setfsuid(kNoId)), static_cast<gid_t>(setfsgid(kNoId)), groups};
}

FileRights::FileRights(const std::optional<UserId>& user) {
  if (!user) return;
  UserId current = FileUser();
  if (*user == current) return;
  if (!TakeFileRights(*user)) {
    const int cause = errno;
    TakeFileRights(current);
    throw SystemError("cannot take the rights of user " + std::to_string(user->uid), cause);
  }
  previous_ = std::move(current);
}

FileRights::~FileRights() {
  if (previous_ && !TakeFileRights(*previous_)) std::abort();  // To go on would be unsafe.
}

void HideProcess() { prctl(PR_SET_DUMPABLE, 0); }

}  // namespace tunefleet
