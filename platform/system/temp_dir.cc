#include "platform/system/temp_dir.h"

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "platform/system/host.h"
#include "platform/system/remove_tree.h"

namespace tunefleet {
namespace {

// Waits for the end of its input, which is the end of this process. It outlasts the signals that
// stop a whole service, and tries twice, since our dying children may still be writing, or have
// left read-only folders.
constexpr char kSweeperScript[] = R"(trap '' HUP INT TERM; read -r _; rm -rf -- "$1" || )"
                                  R"({ sleep 1; chmod -R u+rwX -- "$1"; rm -rf -- "$1"; })";

}  // namespace

TempDir::TempDir(std::string_view prefix, const std::filesystem::path& parent) {
  const std::filesystem::path folder = std::filesystem::absolute(
      parent.empty() ? GetEnv("TMPDIR").value_or("/tmp") : parent.string());
  std::string name = (folder / prefix).string() + "-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw SystemError("cannot make a temporary folder in " + folder.string());
  }
  path_ = name;
}

TempDir::TempDir(TempDir&& other) noexcept { *this = std::move(other); }

TempDir& TempDir::operator=(TempDir&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(sweeper_input_, other.sweeper_input_);
  std::swap(sweeper_, other.sweeper_);
  return *this;
}

TempDir::~TempDir() {
  if (!path_.empty()) RemoveTree(path_);
}

void TempDir::RemoveEvenIfKilled() {
  Pipe input = MakePipe();
  const UserId owner = FileUser();
  sweeper_.emplace(ProcessOptions{
      .argv = {"/bin/sh", "-c", kSweeperScript, "tunefleet-sweeper", path_.string()},
      .inherit_environment = false,
      .working_dir = "/",
      .user = owner.uid == geteuid() ? std::nullopt : std::optional(owner),
      .descriptors = {{STDIN_FILENO, input.read.get()}},
      .die_with_parent = false,
  });
  sweeper_input_ = std::move(input.write);
}

}  // namespace tunefleet
