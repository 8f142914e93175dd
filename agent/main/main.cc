#include <malloc.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "agent/connection/server_link.h"
#include "agent/main/flags.h"
#include "agent/main/isolation.h"
#include "agent/metrics/agent_metrics.h"
#include "agent/pipeline/pipeline.h"
#include "agent/pipeline/work_folder.h"
#include "agent/runner/device_listing.h"
#include "agent/settings/settings_process.h"
#include "core/job/check_version.h"
#include "platform/describe/describe.h"
#include "platform/flags/program.h"
#include "platform/logging/log_scope.h"
#include "platform/system/host.h"
#include "platform/system/pause.h"
#include "platform/system/signals.h"

namespace tunefleet::agent {
namespace {

// The first argument with which the agent starts itself to apply and undo a GPU's settings.
constexpr char kSettingsArgument[] = "--keep-device-settings";

constexpr std::chrono::milliseconds kLookForIdlenessEvery(250);

v1::Hello Introduce(const std::vector<OfferedDevice>& offers, const PipelineOptions& options) {
  v1::Hello hello;
  hello.set_agent_id(RandomId());
  hello.set_host(HostName());
  hello.set_version(std::string(Version()));
  hello.set_check_version(kCheckVersion);
  hello.mutable_allow()->Add(options.allow.begin(), options.allow.end());
  for (const OfferedDevice& offer : offers) {
    const LogScope scope({.agent = hello.agent_id(),
                          .host = hello.host(),
                          .device = offer.device.name,
                          .toolkit = offer.device.toolkit});
    spdlog::info("offering {} with {}", offer.device.name, offer.device.toolkit);
    (*hello.add_devices() = ToProto(offer.device)).set_slots(offer.slots);
  }
  return hello;
}

// True if it is idleness that ends the wait.
bool AwaitEnd(const AgentFlags& flags, Pipeline& pipeline, const std::stop_token& stop) {
  while (Pause(stop, flags.idle_exit_s ? kLookForIdlenessEvery : std::chrono::hours(1))) {
    if (flags.idle_exit_s && pipeline.IdleTime() >= std::chrono::seconds(*flags.idle_exit_s)) {
      spdlog::info("idle for {} s", *flags.idle_exit_s);
      return true;
    }
  }
  return false;
}

// Starts the agent, and returns once it has been stopped.
void Work(const AgentFlags& flags, std::stop_source& stop) {
  std::vector<std::string> servers = ServersOf(flags);
  PipelineOptions options = OptionsOf(flags);
  options.settings_command = {ExecutablePath(), kSettingsArgument};
  if (HasCredentials(flags)) HideProcess();
  const auto metrics = flags.metrics_listen ? ServeMetrics(*flags.metrics_listen) : nullptr;
  if (metrics) spdlog::info("metrics are at http://{}/metrics", metrics->address());

  // Jobs can plant links where the pipeline reads and writes, so it has no more rights than they.
  // The link and its thread keep ours, to read the credentials.
  const auto as_agent = [own_user = FileUser()](const auto& step) {
    const FileRights own(own_user);
    return step();
  };
  const FileRights as_worker(options.confinement.user);
  const WorkFolder folder(options.work_dir);
  const Discovery found = ListDevices({.scratch = folder.path(),
                                       .pocl_cache = options.cache_dir / "pocl",
                                       .confinement = options.confinement},
                                      {}, stop.get_token());
  const std::vector<OfferedDevice> offers = ChooseOffers(found, DevicePatternsOf(flags), options);
  IsolateWorkers(flags, folder.path(), options);  // No job's code has run so far.
  std::optional<Error> refusal;
  const auto on_refused = [&](const Error& why) {
    refusal = why;
    stop.request_stop();
  };
  const auto link = as_agent([&] {
    return MakeServerLink(std::move(servers), Introduce(offers, options), flags.access, on_refused);
  });
  Pipeline pipeline(options, offers, found.devices, folder.path(), *link);
  as_agent([&] { link->Connect(pipeline); });

  const bool was_idle = AwaitEnd(flags, pipeline, stop.get_token());
  spdlog::info("stopping");
  pipeline.Stop();
  link->Disconnect();
  if (refusal) throw Error(*refusal);
  if (was_idle && !link->WasWelcomed()) {
    throw Error(Error::Code::kUnavailable, "no server answered before --idle-exit");
  }
}

int RunAgent(const AgentFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  mallopt(M_ARENA_MAX, 4);  // Many threads allocate a little each.
  const StopSignals signals;
  std::stop_source stop;
  const std::jthread listener([&](const std::stop_token& over) {
    const std::stop_callback wake(over, [&] { signals.Request(); });
    signals.Wait();
    stop.request_stop();
  });
  try {
    Work(flags, stop);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kCancelled) throw;
  }
  return kExitDone;
}

int AgentMain(int argc, char** argv) {
  Command program("tunefleet-agent",
                  "Compiles, verifies and times kernels for a Tunefleet server.");
  AgentFlags flags;
  if (argc == 4 && std::string_view(argv[1]) == kSettingsArgument) {
    program.OnRun([&] {
      ServeSettings(argv[2], argv[3]);
      return kExitDone;
    });
    return RunProgram(program, 1, argv);
  }
  Declare(program, flags);
  program.OnRun([&] { return RunWithLog("agent", flags.log, [&] { return RunAgent(flags); }); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::agent

int main(int argc, char** argv) { return tunefleet::agent::AgentMain(argc, argv); }
