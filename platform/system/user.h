#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace tunefleet {

struct UserId {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups{};  // The supplementary ones.

  bool operator==(const UserId&) const = default;
};

// The user of this name or number, with all of its groups. "UID:GID[:GROUP...]" needs no account,
// as in a container. Throws kInvalidArgument if there is no such user.
[[nodiscard]] UserId FindUser(const std::string& name);

// Whose rights over files the calling thread has.
[[nodiscard]] UserId FileUser();

// While it lives, the calling thread has the rights of `user` over files and no more, and what it
// creates is that user's. Threads that it starts meanwhile stay so. This lets root work in a
// folder in which another user can plant links. A program that such a thread starts is root again,
// unless ProcessOptions::user says otherwise.
class FileRights {
 public:
  // Does nothing without a user, or for FileUser(). Otherwise it throws unless we are root.
  explicit FileRights(const std::optional<UserId>& user);
  FileRights(const FileRights&) = delete;
  FileRights& operator=(const FileRights&) = delete;
  ~FileRights();

 private:
  std::optional<UserId> previous_;
};

// Closes this process's memory, environment and descriptors to other processes of the same user,
// in /proc and to debuggers. It then leaves no core dump. Its children are not affected.
void HideProcess();

}  // namespace tunefleet
