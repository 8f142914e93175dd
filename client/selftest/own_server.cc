#include "client/selftest/own_server.h"

#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet::selftest {
namespace {

constexpr std::chrono::seconds kLongestShutdown(15);
constexpr std::size_t kLongestReplyBytes = 4 << 20;

}  // namespace

OwnServer::OwnServer(const std::filesystem::path& home, const TestedDevice& tested,
                     int compile_jobs, std::stop_token stop)
    : folder_(home), stop_(std::move(stop)) {
  folder_.Make();
  const Fd lock = client::TakeInheritableLock(folder_.supervisor_lock(), kNoDeadline);
  const Fd log = folder_.StartLog("supervisor");
  std::map<std::string, std::string> variables = VariablesFor(tested);
  variables["TUNEFLEET_HOME"] = home;
  variables["TUNEFLEET_DEVICES"] = tested.device.uuid;
  variables["TUNEFLEET_COMPILE_JOBS"] = std::to_string(compile_jobs);
  supervisor_.emplace(
      ProcessOptions{.argv = {FindSiblingProgram("tunectl"), "local", "run"},
                     .environment = variables,
                     .working_dir = "/",
                     .descriptors = {{0, lock.get()}, {1, log.get()}, {2, log.get()}},
                     .death_signal = SIGTERM});
}

OwnServer::~OwnServer() {
  supervisor_->Signal(SIGTERM);
  std::ignore = supervisor_->WaitFor(kLongestShutdown);
}

void OwnServer::AwaitReady() {
  while (!supervisor_->WaitFor(std::chrono::milliseconds(20))) {
    const client::LocalState state = folder_.ReadState().value_or(client::LocalState());
    if (state.ready) {
      address_ = state.address;
      return;
    }
    if (!stop_.stop_requested()) continue;
    const char* late = state.agent != 0 ? "agent" : "server";
    throw Error(Error::Code::kUnavailable,
                fmt::format("the {} is not ready{}", late,
                            state.supervisor == 0 ? "" : folder_.LogTail(late)));
  }
  throw Error(Error::Code::kUnavailable, "it did not start" + folder_.LogTail("supervisor"));
}

nlohmann::json OwnServer::Ask(const std::vector<std::string>& arguments) const {
  ProcessOptions tunectl{.argv = {FindSiblingProgram("tunectl"), "--json", "--server", address_}};
  tunectl.argv.insert(tunectl.argv.end(), arguments.begin(), arguments.end());
  const Captured run = RunAndCapture(
      tunectl, {.output_limit_bytes = kLongestReplyBytes, .separate_errors = true, .stop = stop_});
  if (nlohmann::json::accept(run.output)) return nlohmann::json::parse(run.output);
  throw Error(Error::Code::kUnavailable,
              fmt::format("`tunectl {}` ended with {}\n{}", arguments.front(),
                          run.status.Describe(), run.errors));
}

}  // namespace tunefleet::selftest
