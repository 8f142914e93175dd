#include "agent/sandbox/node_files.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "agent/sandbox/software.h"
#include "platform/system/fd.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;

constexpr auto kSystemPaths = std::to_array<const char*>(
    {"/bin", "/etc", "/lib", "/lib32", "/lib64", "/opt", "/sbin", "/sys", "/usr",
     // Systems that keep their packages elsewhere.
     "/gnu/store", "/nix/store", "/run/current-system", "/run/opengl-driver",
     // NVIDIA's driver where an operator installs it, and its daemons.
     "/run/nvidia", "/var/run/nvidia-fabricmanager", "/var/run/nvidia-persistenced",
     // The names of hosts and users.
     "/etc/resolv.conf", "/var/lib/sss/mc", "/var/lib/sss/pipes/nss", "/var/run/nscd"});

// Software may lie within these, but none of them is software as a whole.
constexpr auto kCommonFolders = std::to_array<const char*>(
    {"/dev/shm", "/home", "/proc", "/run", "/tmp", "/var/lib", "/var/tmp"});

// As /etc/shadow is to root.
std::vector<fs::path> PrivateSettings() {
  std::vector<fs::path> found;
  std::error_code ignored;
  if (fs::exists("/etc/tunefleet", ignored)) found.emplace_back("/etc/tunefleet");
  for (fs::recursive_directory_iterator
           entry("/etc", fs::directory_options::skip_permission_denied, ignored),
       end;
       entry != end; entry.increment(ignored)) {
    const fs::perms mode = entry->symlink_status(ignored).permissions();
    if ((mode & fs::perms::others_read) != fs::perms::none) continue;
    entry.disable_recursion_pending();
    if (Fd(open(entry->path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC))) found.push_back(*entry);
  }
  return found;
}

std::vector<fs::path> OwnSoftware() {
  const fs::path programs = FindSiblingProgram("tunefleet-worker").parent_path();
  // The wheel puts us in site-packages/tunefleet/_bundle, and NVRTC lies beside that.
  const fs::path prefix = programs.parent_path();
  if (prefix.filename() == "_bundle") return {programs, prefix.parent_path().parent_path()};
  return {programs};
}

}  // namespace

Isolation ChooseNodeFiles(const Variables& variables, Isolation given) {
  std::erase(given.hidden, fs::path());
  for (fs::path& path : given.hidden) path = fs::absolute(path);
  given.readable.insert(given.readable.end(), kSystemPaths.begin(), kSystemPaths.end());

  std::vector<fs::path> personal = {TunefleetHome()};
  if (const auto home = GetEnv("HOME")) {
    personal.insert(personal.end(), {*home, *home + "/.local/share", *home + "/.config"});
  }
  std::vector<fs::path> secret = PrivateSettings();
  secret.insert(secret.end(), personal.begin(), personal.end());
  for (const fs::path& path : secret) {
    const auto is_it = [&](const fs::path& opened) {
      std::error_code missing;
      return fs::equivalent(path, opened, missing);
    };
    if (std::ranges::none_of(given.readable, is_it) &&
        std::ranges::none_of(given.writable, is_it)) {
      given.hidden.push_back(path);
    }
  }

  personal.insert(personal.end(), kCommonFolders.begin(), kCommonFolders.end());
  for (const fs::path& path : SoftwareIn(variables, OwnSoftware(), personal)) {
    given.readable.push_back(path);
  }
  return given;
}

}  // namespace tunefleet::agent
