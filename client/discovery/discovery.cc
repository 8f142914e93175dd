#include "client/discovery/discovery.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

#include "client/discovery/discovery_text.h"
#include "core/base/error.h"
#include "platform/device/shared_library.h"
#include "platform/fork_guard/fork_guard.h"
#include "platform/system/fd.h"
#include "platform/system/host.h"

namespace tunefleet::client {
namespace {

constexpr const char* kProgram = "tunefleet-devices";
constexpr std::chrono::seconds kTimeToDie(1);

// Empty unless this code is in a shared library.
std::filesystem::path FolderOfOwnLibrary() {
  Dl_info own{};
  if (dladdr(&kProgram, &own) == 0 || own.dli_fname == nullptr) return {};
  std::error_code failed;
  const std::filesystem::path file = std::filesystem::canonical(own.dli_fname, failed);
  return file.filename().string().find(".so") == std::string::npos ? "" : file.parent_path();
}

// At loading, since the loader's path may be relative to the working folder. Never destroyed.
const std::filesystem::path& library_folder = *new std::filesystem::path(FolderOfOwnLibrary());

std::filesystem::path FindProgram() {
  if (library_folder.empty()) return FindSiblingProgram(kProgram);
  for (const char* bin : {"../bin", "../../bin"}) {  // From lib, and from lib/x86_64-linux-gnu.
    if (const auto found = FindOnPath((library_folder / bin / kProgram).string())) return *found;
  }
  return FindSiblingProgram(kProgram);
}

// A program may have its own copies, where no search would find them.
void AddLoadedVendorLibraries(std::vector<std::string>& words) {
  for (const char* name :
       {"libcuda.so", "libnvrtc.so", "libamdhip64.so", "libhiprtc.so", "libOpenCL.so"}) {
    for (std::string& path : LoadedLibraries(name)) words.push_back(std::move(path));
  }
}

// Not a Process, whose fork() would copy the program's page tables and run its fork handlers.
pid_t Spawn(std::vector<std::string> words, const std::string& visible_cards, const Fd& output) {
  constexpr std::string_view kVisible = "CUDA_VISIBLE_DEVICES=";
  std::string visible = std::string(kVisible) + visible_cards;
  std::vector<char*> variables;
  if (!visible_cards.empty()) variables.push_back(visible.data());
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (visible_cards.empty() || !std::string_view(*entry).starts_with(kVisible)) {
      variables.push_back(*entry);
    }
  }
  variables.push_back(nullptr);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &files, nullptr, argv.data(), variables.data());
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  throw Error(Error::Code::kFailedPrecondition,
              fmt::format("cannot run {}: {}", words[0], std::generic_category().message(error)));
}

// False if the deadline comes before the end.
bool ReadToEnd(const Fd& input, Deadline deadline, std::string& text) {
  const ForksAllowed waiting;
  std::array<char, 4096> chunk{};
  while (WaitReadable(input.get(), deadline)) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(input.get(), chunk.data(), chunk.size()));
    if (size <= 0) return true;
    text.append(chunk.data(), size);
  }
  return false;
}

// The status is not needed, since the program around us may take it first.
void Reap(pid_t child) {
  const ForksAllowed waiting;
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

}  // namespace

Discovery DiscoverInProcess(const std::string& backend, DevicesFor purpose) {
  return DiscoverDevices({.backend = backend, .for_lookups = purpose == DevicesFor::kLookups});
}

bool CanDiscoverInChild() try { return !FindProgram().empty(); } catch (const Error&) {
  return false;
}

Discovery DiscoverInChild(const std::string& backend, DevicesFor purpose,
                          std::chrono::milliseconds limit, const std::string& visible_cards) {
  std::vector<std::string> words = {FindProgram().string(),
                                    purpose == DevicesFor::kTuning ? "tuning" : "lookups", backend};
  AddLoadedVendorLibraries(words);
  Pipe output = MakePipe();
  const pid_t child = Spawn(words, visible_cards, output.write);
  output.write.Reset();
  std::string text;
  if (!ReadToEnd(output.read, DeadlineIn(limit), text)) {
    kill(child, SIGKILL);
    // A process that is stuck in the kernel's part of a driver does not die.
    if (ReadToEnd(output.read, DeadlineIn(kTimeToDie), text)) Reap(child);
    throw Error(Error::Code::kUnavailable, fmt::format("the {} driver has not answered for {} s",
                                                       backend, limit.count() / 1000));
  }
  Reap(child);
  if (std::optional<Discovery> found = DiscoveryFromText(text)) return std::move(*found);
  throw Error(
      Error::Code::kFailedPrecondition,
      fmt::format("{} ended without an answer, while it looked for {} devices", kProgram, backend));
}

}  // namespace tunefleet::client
