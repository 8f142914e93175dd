#include "client/local/supervisor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/connection/lookup_client.h"
#include "client/connection/tuning_client.h"
#include "core/wire/durations.h"
#include "platform/system/host.h"
#include "platform/system/process.h"
#include "platform/system/signals.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

constexpr int kProbeIntervalMs = 20;
constexpr int kMostDeathsInARow = 5;
constexpr std::chrono::seconds kGrace{20};

// Short enough for a socket, and taken literally by every gRPC client.
bool SuitsSocket(const std::string& path) {
  return path.size() <= 100 && std::ranges::all_of(path, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
         });
}

v1::ListBestsRequest AnyBest() {
  v1::ListBestsRequest request;
  request.set_page_size(1);
  return request;
}

// The server or the agent.
struct Part {
  void Stop() {
    if (!process) return;
    process->Signal(SIGTERM);
    process->Signal(SIGCONT);
    std::ignore = process->WaitFor(kGrace);
    process.reset();
  }

  [[nodiscard]] pid_t pid() const { return process ? process->pid() : 0; }
  [[nodiscard]] int exit_fd() const { return process ? process->exit_fd() : -1; }

  std::string name;
  Fd log;
  std::vector<std::string> arguments{};
  int death_signal = SIGKILL;
  std::optional<Process> process{};
  int deaths = 0;  // Since all was last ready.
};

class Supervisor {
 public:
  Supervisor(const RunFolder& folder, std::int64_t idle_exit_s) : folder_(folder) {
    std::filesystem::path socket = folder.path() / "server.sock";
    if (!SuitsSocket(socket)) {
      socket = socket_folder_.emplace("tunefleet", "/tmp").path() / "server.sock";
      socket_folder_->RemoveEvenIfKilled();
    }
    address_ = "unix:" + socket.string();
    server_.arguments = {"--listen",      address_,
                         "--data-dir",    folder.home() / "server",
                         "--bests-dir",   folder.home() / "bests",
                         "--trust-socket"};
    if (idle_exit_s > 0) {
      server_.arguments.insert(server_.arguments.end(),
                               {"--idle-exit", std::to_string(idle_exit_s)});
    }
    agent_.arguments = {"--server", address_, "--allow", "cpu,command"};
    Publish();
  }

  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  ~Supervisor() {
    // What the parts leave behind becomes ours to wait for.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    agent_.Stop();  // First, so that it can hand its leases back.
    server_.Stop();
    socket_folder_.reset();
    const Deadline deadline = DeadlineIn(std::chrono::seconds(5));
    while (waitpid(-1, nullptr, WNOHANG) >= 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void Run() {
    // The parts of a supervisor that was killed may still be stopping.
    parts_lock_ = TakeInheritableLock(folder_.parts_lock(), DeadlineIn(kGrace));
    do {
      if (!server_.process) Start(server_);
      if (!ready_) Probe();
    } while (AwaitEvent());
    ready_ = false;
    Publish();
  }

 private:
  void Start(Part& part) {
    ProcessOptions options;
    options.argv = part.arguments;
    options.argv.insert(options.argv.begin(), FindSiblingProgram("tunefleet-" + part.name));
    // Variables that are meant for a shared server or its agents must not reach these.
    for (const char* name :
         {"DATABASE_URL", "METRICS_LISTEN", "LOG_FORMAT", "LOG_LEVEL", "IDLE_EXIT", "TOKEN",
          "TOKEN_FILE", "ADMIN_TOKEN_FILE", "AGENT_TOKEN_FILE", "TLS_CA", "TLS_CERT", "TLS_KEY",
          "SERVER_TLS_CERT", "SERVER_TLS_KEY", "TLS_CLIENT_CA", "WORKER_USER", "AGENT_IDLE_EXIT"}) {
      options.environment[std::string("TUNEFLEET_") + name] = "";
    }
    // Its owner's own kernels run with its owner's environment and files.
    options.environment["TUNEFLEET_UNCONFINED"] = GetEnv("TUNEFLEET_UNCONFINED").value_or("1");
    options.environment["TUNEFLEET_WORKER_ENV"] = GetEnv("TUNEFLEET_WORKER_ENV").value_or("*");
    options.descriptors = {{1, part.log.get()}, {2, part.log.get()}, {3, parts_lock_.get()}};
    options.death_signal = part.death_signal;
    last_start_ = std::chrono::system_clock::now();
    part.process.emplace(options);
    Publish();
  }

  // Starts the agent once the server answers, which spares it a back-off, and sees it connect.
  void Probe() {
    Connection connection(
        {.address = address_, .deadline = std::chrono::seconds(2), .patience = {}});
    std::vector<v1::AgentStatus> agents;
    try {
      std::ignore = LookupClient(connection).ListBests(AnyBest(), 1);  // Once they are loaded.
      agents = TuningClient(connection).ListAgents();
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) throw;
      return;
    }
    if (!agent_.process) Start(agent_);
    // One that was killed may still be listed.
    ready_ = std::ranges::any_of(agents, [this](const v1::AgentStatus& agent) {
      return FromProto(agent.connect_time()) >= last_start_;
    });
    if (!ready_) return;
    server_.deaths = agent_.deaths = 0;
    Publish();
  }

  // False when it is time to stop.
  bool AwaitEvent() {
    std::array<pollfd, 3> events = {{{signals_.fd(), POLLIN, 0},
                                     {server_.exit_fd(), POLLIN, 0},
                                     {agent_.exit_fd(), POLLIN, 0}}};
    poll(events.data(), events.size(), ready_ ? -1 : kProbeIntervalMs);
    if (events[0].revents != 0) return false;
    if (events[1].revents != 0) {
      if (server_.process->Wait().ok()) return false;  // It was idle, or was told to stop.
      Bury(server_);
    }
    if (events[2].revents != 0) Bury(agent_);
    return true;
  }

  // Clears the way for a part's next start, unless there is no hope in that.
  void Bury(Part& part) {
    const ExitStatus status = part.process->Wait();
    part.process.reset();
    const bool refused_to_start = !ready_ && status.code != 0;
    if (refused_to_start || ++part.deaths >= kMostDeathsInARow) {
      throw Error(
          Error::Code::kUnavailable,
          fmt::format("tunefleet-{} ended with {}; {} says:{}", part.name, status.Describe(),
                      folder_.LogOf(part.name).string(), folder_.LogTail(part.name)));
    }
    WriteAll(part.log.get(), fmt::format("ended with {}; starting it again\n", status.Describe()));
    ready_ = false;
    Publish();
  }

  void Publish() const {
    folder_.WriteState({.address = address_,
                        .host = HostName(),
                        .supervisor = getpid(),
                        .server = server_.pid(),
                        .agent = agent_.pid(),
                        .ready = ready_});
  }

  const RunFolder& folder_;
  StopSignals signals_;
  std::optional<TempDir> socket_folder_;
  std::string address_;
  Fd parts_lock_;
  Part server_{.name = "server", .log = folder_.StartLog("server"), .death_signal = SIGTERM};
  Part agent_{.name = "agent", .log = folder_.StartLog("agent")};
  std::chrono::system_clock::time_point last_start_;
  bool ready_ = false;
};

}  // namespace

void Supervise(const RunFolder& folder, std::int64_t idle_exit_s) {
  std::error_code missing;
  if (!std::filesystem::equivalent("/proc/self/fd/0", folder.supervisor_lock(), missing)) {
    throw BadInput("this command is for tunectl itself; use `tunectl local start`");
  }
  Supervisor(folder, idle_exit_s).Run();
}

}  // namespace tunefleet::client
