#include "agent/main/flags.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <thread>
#include <tuple>

#include "agent/sandbox/environment.h"
#include "agent/sandbox/worker_user.h"
#include "agent/turns/device_lock.h"
#include "platform/access/flags.h"
#include "platform/address/address.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr double kMostMebibytes = 1 << 30;
constexpr std::uint64_t kFileMebibytes = 256 << 10;  // Outputs are kept in files.

// In place of root's own home, which no other user can enter.
constexpr char kSystemHome[] = "/var/cache/tunefleet";

// With its variable: TUNEFLEET_COMPILE_JOBS for --compile-jobs.
Flag& Add(Command& program, const std::string& flag, const char* value, auto& target,
          const std::string& help) {
  std::string variable = "TUNEFLEET" + flag.substr(1);
  for (char& c : variable) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return program.Option(flag, value, target, help).Env(variable);
}

void DeclareSandbox(Command& program, AgentFlags& flags) {
  Add(program, "--worker-read", "PATH[,...]", flags.worker_read,
      "More files and folders that jobs may read");
  Add(program, "--worker-write", "PATH[,...]", flags.worker_write,
      "Files, folders and devices that all jobs may also write");
  program
      .Switch("--unconfined", flags.unconfined, "Let jobs read and write all that their user can")
      .Env("TUNEFLEET_UNCONFINED");
  Add(program, "--worker-user", "USER", flags.worker_user,
      "Run jobs as this user, who cannot read the agent's token; needs root");
  Add(program, "--worker-env", "NAME[,...]", flags.worker_env,
      "More variables for jobs: names, patterns, NAME=VALUE, or * for all");
  Add(program, "--worker-memory-mb", "N", flags.worker_memory_mb,
      "MiB for a compiler, kernel or program, besides buffers (default: half the memory)")
      .Within(1, kMostMebibytes);
  Add(program, "--worker-total-memory-mb", "N", flags.worker_total_memory_mb,
      "MiB for all of them together, with buffers (default: 7/8 of the memory)")
      .Within(1, kMostMebibytes);
  Add(program, "--worker-file-mb", "N", flags.worker_file_mb,
      "MiB in one file that a job writes (default: 262144)")
      .Within(1, kMostMebibytes);
  Add(program, "--worker-max-threads", "N", flags.worker_max_threads,
      "Jobs start no more once their user has this many threads (default: 16384 or more)")
      .Within(1);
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

// Each core may have a compiler, whose driver starts a thread for each core.
std::uint64_t DefaultThreadLimit() {
  const std::uint64_t cores = std::thread::hardware_concurrency();
  return std::max<std::uint64_t>(16384, 4 * cores * cores);
}

Confinement ConfinementOf(const AgentFlags& flags) {
  Variables own = OwnVariables();
  if (!flags.worker_user.empty()) ForgetAccount(own);
  Confinement confinement{
      .environment = ChooseVariables(own, SplitAtCommas(flags.worker_env)),
      .limits = {{RLIMIT_FSIZE, flags.worker_file_mb.value_or(kFileMebibytes) << 20},
                 {RLIMIT_NPROC, flags.worker_max_threads.value_or(DefaultThreadLimit())}}};
  if (flags.worker_memory_mb) confinement.memory_bytes = *flags.worker_memory_mb << 20;
  const std::uint64_t total = flags.worker_total_memory_mb
                                  ? *flags.worker_total_memory_mb << 20
                                  : std::max(DefaultMemoryBudgetBytes(), confinement.memory_bytes);
  confinement.memory_bytes = std::min(confinement.memory_bytes, total);
  confinement.memory_budget = std::make_shared<MemoryBudget>(total);
  return confinement;
}

std::filesystem::path FolderOr(const AgentFlags& flags, const std::string& given,
                               const char* in_home) {
  if (!given.empty()) return std::filesystem::absolute(given);
  const bool in_system = !flags.worker_user.empty() && !GetEnv("TUNEFLEET_HOME");
  return (in_system ? std::filesystem::path(kSystemHome) : TunefleetHome()) / in_home;
}

void HandOver(const WorkerUser& user, const AccessSettings& access, PipelineOptions& options) {
  user.RequireHidden(access.token_file, "--token-file");
  user.RequireHidden(access.tls_key, "--tls-key");
  user.RequireReach(FindSiblingProgram("tunefleet-worker").parent_path());
  user.RequireReach(options.lock_dir);
  options.confinement.user = user.id();
  if (options.allow.contains("device_settings")) {
    options.settings_dir = user.RootsFolder(options.work_dir / "settings");
  }
  options.work_dir = user.FolderIn(options.work_dir);
  options.cache_dir = user.FolderIn(options.cache_dir);
  // By default it is in HOME, which lasts no longer than one worker.
  options.confinement.environment->try_emplace("CUDA_CACHE_PATH", options.cache_dir / "cuda");
}

}  // namespace

void Declare(Command& program, AgentFlags& flags) {
  flags.lock_dir = DefaultLockFolder();
  Add(program, "--server", "HOST:PORT[,...]", flags.servers, "The servers, tried in turn")
      .Required();
  DeclareAccessFlags(program, flags.access);
  Add(program, "--devices", "PATTERN[,...]", flags.devices,
      "Offer only devices whose name, toolkit, architecture, backend or UUID matches");
  Add(program, "--allow", "WHAT[,...]", flags.allow,
      "Let jobs run native code and Triton (cpu), run whole programs (command), or change power "
      "limits and clocks (device_settings)");
  Add(program, "--compile-jobs", "N", flags.compile_jobs, "Compilers at once (default: the cores)")
      .Within(1, 1024);
  program.Switch("--synchronize", flags.synchronize, "Check for errors after each device call")
      .Env("TUNEFLEET_SYNCHRONIZE");
  Add(program, "--work-dir", "DIR", flags.work_dir,
      "Temporary files (default: TUNEFLEET_HOME/work)");
  Add(program, "--cache-dir", "DIR", flags.cache_dir,
      "Compile caches (default: TUNEFLEET_HOME/cache)");
  Add(program, "--cache-mb", "N", flags.cache_mb, "Their size in MiB (default: 2048)")
      .Within(0, kMostMebibytes);
  Add(program, "--session-disk-mb", "N", flags.session_disk_mb,
      "MiB of data, builds and right outputs kept for later trials (default: 16384)")
      .Within(0, kMostMebibytes);
  Add(program, "--session-memory-mb", "N", flags.session_memory_mb,
      "The same in memory, for the agent and for each device (default: 2048)")
      .Within(0, kMostMebibytes);
  Add(program, "--lock-dir", "DIR", flags.lock_dir,
      "Device locks, the same for all of a node's agents (default: " + flags.lock_dir + ")");
  // Variables with AGENT in their name: without it they are the server's.
  program.Option("--idle-exit", "SECONDS", flags.idle_exit_s, "Exit after this long without work")
      .Env("TUNEFLEET_AGENT_IDLE_EXIT")
      .Within(1);
  DeclareSandbox(program, flags);
  program
      .Option("--metrics-listen", "HOST:PORT", flags.metrics_listen,
              "Serve /metrics, /healthz and /readyz here (default: nowhere)")
      .Env("TUNEFLEET_AGENT_METRICS_LISTEN");
  DeclareLogFlags(program, flags.log);
}

bool HasCredentials(const AgentFlags& flags) {
  return !flags.access.token_file.empty() || !flags.access.tls_key.empty() ||
         GetEnv(kTokenVariable);
}

std::vector<std::filesystem::path> PathsOf(const std::vector<std::string>& lists,
                                           const std::string& flag) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& path : SplitAtCommas(lists)) {
    std::error_code error;
    std::ignore = std::filesystem::canonical(path, error);
    if (error) throw BadInput(fmt::format("{}: {}: {}", flag, path, error.message()));
    paths.push_back(std::filesystem::absolute(path));
  }
  return paths;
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

PipelineOptions OptionsOf(const AgentFlags& flags) {
  PipelineOptions options{
      .compile_jobs = flags.compile_jobs.value_or(UsableCores()),
      .synchronize = flags.synchronize,
      .work_dir = FolderOr(flags, flags.work_dir, "work"),
      .cache_dir = FolderOr(flags, flags.cache_dir, "cache"),
      .cache_bytes = flags.cache_mb << 20,
      .lock_dir = std::filesystem::absolute(flags.lock_dir),
      .session_limit = {flags.session_disk_mb << 20, flags.session_memory_mb << 20},
      .confinement = ConfinementOf(flags)};
  options.settings_dir = options.work_dir;
  for (const std::string& word : SplitAtCommas(flags.allow)) {
    if (word != "cpu" && word != "command" && word != "device_settings") {
      throw BadInput("--allow: \"" + word + "\" is not one of cpu, command and device_settings");
    }
    options.allow.insert(word);
  }
  if (!flags.worker_user.empty()) HandOver(WorkerUser(flags.worker_user), flags.access, options);
  return options;
}

}  // namespace tunefleet::agent
