#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <semaphore>
#include <sstream>
#include <thread>

#include "agent/connection/server_link.h"
#include "agent/pipeline/pipeline.h"
#include "agent/pipeline/work_folder.h"
#include "agent/runner/device_listing.h"
#include "agent/settings/keeper.h"
#include "agent/turns/device_lock.h"
#include "platform/address/address.h"
#include "platform/flags/program.h"
#include "platform/system/host.h"
#include "platform/system/signals.h"

namespace tunefleet::agent {
namespace {

// The first argument with which the agent starts itself as the keeper of a GPU's settings.
constexpr char kKeeperArgument[] = "--keep-device-settings";

struct AgentFlags {
  std::vector<std::string> servers;
  std::vector<std::string> devices;
  std::vector<std::string> allow;
  int compile_jobs = UsableCores();
  bool synchronize = false;
  std::string work_dir;
  std::string cache_dir;
  std::uint64_t cache_mb = PipelineOptions().cache_bytes >> 20;
  std::string lock_dir = DefaultLockFolder();
};

void Declare(Command& program, AgentFlags& flags) {
  program.Option("--server", "HOST:PORT[,...]", flags.servers, "The servers, tried in turn")
      .Env("TUNEFLEET_SERVER")
      .Required();
  program
      .Option("--devices", "PATTERN[,...]", flags.devices,
              "Offer only devices whose name, toolkit, architecture, backend or UUID matches")
      .Env("TUNEFLEET_DEVICES");
  program
      .Option("--allow", "WHAT[,...]", flags.allow,
              "Let jobs run native code (cpu), run whole programs (command), or change power "
              "limits and clocks (device_settings)")
      .Env("TUNEFLEET_ALLOW");
  program
      .Option("--compile-jobs", "N", flags.compile_jobs, "Compilers at once (default: the cores)")
      .Env("TUNEFLEET_COMPILE_JOBS")
      .Within(1, 1024);
  program.Switch("--synchronize", flags.synchronize, "Check for errors after each device call")
      .Env("TUNEFLEET_SYNCHRONIZE");
  program
      .Option("--work-dir", "DIR", flags.work_dir, "Temporary files (default: TUNEFLEET_HOME/work)")
      .Env("TUNEFLEET_WORK_DIR");
  program
      .Option("--cache-dir", "DIR", flags.cache_dir,
              "Compile caches (default: TUNEFLEET_HOME/cache)")
      .Env("TUNEFLEET_CACHE_DIR");
  program.Option("--cache-mb", "N", flags.cache_mb, "Their size in MiB (default: 2048)")
      .Env("TUNEFLEET_CACHE_MB")
      .Within(0, 1 << 30);
  program
      .Option("--lock-dir", "DIR", flags.lock_dir,
              "Device locks, the same for all of a node's agents (default: " + flags.lock_dir + ")")
      .Env("TUNEFLEET_LOCK_DIR");
}

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    std::istringstream input(list);
    for (std::string item; std::getline(input >> std::ws, item, ',');) {
      if (!item.empty()) items.push_back(item);
    }
  }
  return items;
}

std::vector<std::string> ServersOf(const AgentFlags& flags) {
  std::vector<std::string> servers;
  for (const std::string& list : flags.servers) {
    for (std::string& server : SplitAddresses(list)) {
      (void)GrpcTarget(server);  // Refuses a bad one.
      servers.push_back(std::move(server));
    }
  }
  return servers;
}

// A comma may part two patterns, or belong to a device's name.
std::vector<std::string> DevicePatternsOf(const AgentFlags& flags) {
  std::vector<std::string> patterns = SplitAtCommas(flags.devices);
  if (!patterns.empty())
    patterns.insert(patterns.end(), flags.devices.begin(), flags.devices.end());
  return patterns;
}

std::filesystem::path FolderOr(const std::string& given, const char* in_home) {
  return given.empty() ? TunefleetHome() / in_home : std::filesystem::absolute(given);
}

PipelineOptions OptionsOf(const AgentFlags& flags) {
  PipelineOptions options{.compile_jobs = flags.compile_jobs,
                          .synchronize = flags.synchronize,
                          .work_dir = FolderOr(flags.work_dir, "work"),
                          .cache_dir = FolderOr(flags.cache_dir, "cache"),
                          .cache_bytes = flags.cache_mb << 20,
                          .lock_dir = std::filesystem::absolute(flags.lock_dir),
                          .settings_keeper = {ExecutablePath(), kKeeperArgument}};
  for (const std::string& word : SplitAtCommas(flags.allow)) {
    if (word != "cpu" && word != "command" && word != "device_settings") {
      throw BadInput("--allow: \"" + word + "\" is not one of cpu, command and device_settings");
    }
    options.allow.insert(word);
  }
  return options;
}

v1::Hello Introduce(const std::vector<Offer>& offers, const PipelineOptions& options) {
  v1::Hello hello;
  hello.set_agent_id(RandomId());
  hello.set_host(HostName());
  hello.set_version(std::string(Version()));
  hello.mutable_allow()->Add(options.allow.begin(), options.allow.end());
  for (const Offer& offer : offers) {
    spdlog::info("offering {} with {}", offer.device.name, offer.device.toolkit);
    *hello.add_devices() = Describe(offer);
  }
  return hello;
}

// Starts the agent, and returns once it has been stopped.
void Work(const AgentFlags& flags, const std::stop_token& stop) {
  std::vector<std::string> servers = ServersOf(flags);
  const PipelineOptions options = OptionsOf(flags);
  const WorkFolder folder(options.work_dir);
  const Discovery found =
      ListDevices({.scratch = folder.path(), .pocl_cache = options.cache_dir / "pocl"}, {}, stop);
  const std::vector<Offer> offers = ChooseOffers(found, DevicePatternsOf(flags), options);
  const auto link = MakeServerLink(std::move(servers), Introduce(offers, options));
  Pipeline pipeline(options, offers, found.devices, folder.path(), *link);
  link->Connect(pipeline);

  std::binary_semaphore stopped(0);
  const std::stop_callback on_stop(stop, [&] { stopped.release(); });
  stopped.acquire();
  spdlog::info("stopping");
  pipeline.Stop();
  link->Disconnect();
}

int RunAgent(const AgentFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  mallopt(M_ARENA_MAX, 4);  // Many threads allocate a little each.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("agent"));
  const StopSignals signals;
  std::stop_source stop;
  const std::jthread listener([&](const std::stop_token& over) {
    const std::stop_callback wake(over, [&] { signals.Request(); });
    signals.Wait();
    stop.request_stop();
  });
  try {
    Work(flags, stop.get_token());
  } catch (const Error& error) {
    if (error.code() != Error::Code::kCancelled) throw;
  }
  return kExitDone;
}

int AgentMain(int argc, char** argv) {
  Command program("tunefleet-agent",
                  "Compiles, verifies and times kernels for a Tunefleet server.");
  AgentFlags flags;
  if (argc == 4 && std::string_view(argv[1]) == kKeeperArgument) {
    program.OnRun([&] {
      KeepSettings(argv[2], argv[3]);
      return kExitDone;
    });
    return RunProgram(program, 1, argv);
  }
  Declare(program, flags);
  program.OnRun([&] { return RunAgent(flags); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::agent

int main(int argc, char** argv) { return tunefleet::agent::AgentMain(argc, argv); }
