#include "agent/backends/opencl/precompile.h"

#include <sys/socket.h>
#include <unistd.h>

#include <set>
#include <tuple>

#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

// Each launch uses up one of PoCL's threads.
constexpr int kLaunchesPerProcess = 32;

// Of the grid, PoCL's code depends only on whether it is narrower than this in every dimension.
bool IsSmallGrid(const Geometry& geometry) {
  constexpr std::uint64_t kSmallGridThreads = 65535;
  for (std::size_t i = 0; i < geometry.grid.size(); ++i) {
    if (geometry.grid[i] * geometry.block[i] >= kSmallGridThreads) return false;
  }
  return true;
}

}  // namespace

void Precompiler::CompileShapes(const CompileRequest& request, const std::string& options) try {
  if (GetEnv("POCL_KERNEL_CACHE") == "0") return;
  std::set<std::tuple<std::string, Dim3, bool>> done;
  for (const auto& [entry, geometry] : request.shapes) {
    if (!done.emplace(entry, geometry.block, IsSmallGrid(geometry)).second) continue;
    std::string question;
    const auto add = [&](const std::string& field) {
      question.append(field, 0, field.find('\0')) += '\0';
    };
    for (const std::string& text : {request.folder.string(), request.source, options, entry}) {
      add(text);
    }
    for (const Dim3& sizes : {geometry.grid, geometry.block}) {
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
