#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "platform/system/user.h"

namespace tunefleet::agent {

// The separate user that jobs run as. What throws here says what the operator has to change.
class WorkerUser {
 public:
  // `name` is as for FindUser. Throws unless we are root and that user is not.
  explicit WorkerUser(std::string name);

  [[nodiscard]] const UserId& id() const { return id_; }

  // A folder in `parent` that is this user's alone. Both are made if they are missing. Throws if
  // the user cannot get there.
  [[nodiscard]] std::filesystem::path FolderIn(const std::filesystem::path& parent) const;

  // Makes `folder` if it is missing, and returns it. Throws if the user could change or replace it.
  [[nodiscard]] std::filesystem::path RootsFolder(const std::filesystem::path& folder) const;

  // Throws if the user cannot enter `folder`, as far as it exists.
  void RequireReach(const std::filesystem::path& folder) const;

  // Throws if the user can read `file`, which `flag` names.
  void RequireHidden(const std::filesystem::path& file, std::string_view flag) const;

 private:
  void RefusePlantedLinks(const std::filesystem::path& folder) const;

  std::string name_;
  UserId id_;
};

}  // namespace tunefleet::agent
