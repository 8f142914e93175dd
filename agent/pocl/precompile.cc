#include "agent/pocl/precompile.h"

#include <sys/socket.h>
#include <unistd.h>

#include <set>
#include <utility>

#include "agent/pocl/pocl.h"
#include "core/base/error.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

// Each launch uses up one of PoCL's threads.
constexpr int kLaunchesPerProcess = 32;

}  // namespace

void Precompiler::CompileShapes(const std::string& folder, const std::string& source,
                                const std::string& options,
                                std::span<const LaunchShape> shapes) try {
  if (GetEnv("POCL_KERNEL_CACHE") == "0") return;
  std::set<std::pair<std::string, std::string>> done;
  for (const auto& [entry, grid, block] : shapes) {
    if (!done.emplace(entry, PoclShapeKey(grid, block)).second) continue;
    std::string question;
    const auto add = [&](const std::string& field) {
      question.append(field, 0, field.find('\0')) += '\0';
    };
    for (const std::string& text : {folder, source, options, entry}) add(text);
    for (const auto& sizes : {grid, block}) {
      for (const std::uint64_t size : sizes) add(std::to_string(size));
    }
    if (!process_) Start();
    Ask(question);
  }
} catch (const Error&) {
  process_.reset();
}

void Precompiler::Start() {
  // Later versions call back from a thread that cannot hold a kernel up.
  const std::string launches =
      std::to_string(device_.toolkit.starts_with("pocl 3.") ? kLaunchesPerProcess : 1);
  auto [ours, theirs] = MakeSocketPair();
  process_.emplace(ProcessOptions{
      .argv = {FindSiblingProgram("tunefleet-precompile"), std::to_string(device_.index), launches},
      .environment = {{"POCL_MAX_PTHREAD_COUNT", launches}},
      .descriptors = {{STDIN_FILENO, theirs.get()}}});
  channel_ = std::move(ours);
}

void Precompiler::Ask(std::string_view question) {
  while (!question.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(channel_.get(), question.data(), question.size(), MSG_NOSIGNAL));
    if (sent <= 0) break;
    question.remove_prefix(sent);
  }
  char answer = 0;
  if (TEMP_FAILURE_RETRY(read(channel_.get(), &answer, 1)) != 1) process_.reset();
}

}  // namespace tunefleet::agent
