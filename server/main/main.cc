#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "platform/flags/program.h"
#include "platform/system/host.h"
#include "platform/system/pause.h"
#include "platform/system/signals.h"
#include "server/metrics/metrics_endpoint.h"
#include "server/postgres/private_postgres.h"
#include "server/rpc/endpoint.h"
#include "server/store/migrate.h"

namespace tunefleet::server {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kLongestWaitForDatabase(30);
// A thread that waits for a frozen database cannot be woken. Nothing is lost by leaving it.
constexpr std::chrono::seconds kLongestStop(15);

constexpr const char* kUsualMetricsAddress = "127.0.0.1:7471";

struct ServerFlags {
  std::string listen = "127.0.0.1:7470";
  std::optional<std::string> metrics_listen;
  std::optional<std::string> database_url;
  std::optional<std::string> data_dir;
  std::optional<std::string> bests_dir;
  int lease_s = 15;
  std::optional<int> idle_exit_s;
};

void Declare(Command& program, ServerFlags& flags) {
  program
      .Option("--listen", "ADDRESS", flags.listen,
              "HOST:PORT or unix:PATH (default: " + flags.listen + ")")
      .Env("TUNEFLEET_LISTEN");
  program
      .Option("--metrics-listen", "HOST:PORT", flags.metrics_listen,
              std::string("Where to serve /metrics (default: ") + kUsualMetricsAddress + ")")
      .Env("TUNEFLEET_METRICS_LISTEN");
  program.Option("--database-url", "URL", flags.database_url, "The PostgreSQL database to use")
      .Env("TUNEFLEET_DATABASE_URL");
  program
      .Option("--data-dir", "DIR", flags.data_dir,
              "Run a private PostgreSQL here instead (default: TUNEFLEET_HOME/server)")
      .Env("TUNEFLEET_DATA_DIR");
  program
      .Option("--bests-dir", "DIR", flags.bests_dir,
              "Keep a copy of the bests here, for programs that reach no server")
      .Env("TUNEFLEET_BESTS_DIR");
  program
      .Option("--lease-seconds", "N", flags.lease_s,
              "How long a silent agent keeps its work (default: 15)")
      .Env("TUNEFLEET_LEASE_SECONDS")
      .Within(1, 86'400);
  program
      .Option("--idle-exit", "SECONDS", flags.idle_exit_s,
              "Exit once no job or client has needed the server for this long")
      .Env("TUNEFLEET_IDLE_EXIT")
      .Within(1);
}

// Returns false if it was stopped meanwhile.
bool PrepareDatabase(Database& database, const StopSignals& signals) {
  const Deadline end = DeadlineIn(kLongestWaitForDatabase);
  for (bool is_first = true;; is_first = false) {
    try {
      Migrate(database);
      return true;
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable || std::chrono::steady_clock::now() > end)
        throw;
      if (is_first)
        spdlog::warn("{}; waiting {} s for it", error.what(), kLongestWaitForDatabase.count());
    }
    if (signals.WaitUntil(DeadlineIn(milliseconds(250)))) return false;
  }
}

void WarnIfOpen(const std::string& address) {
  if (address.starts_with("unix:")) return;
  const bool is_loopback = address.starts_with("127.") || address.starts_with("localhost:") ||
                           address.starts_with("[::1]:");
  spdlog::warn("this server is open: {} can submit jobs, whose code its agents run",
               is_loopback ? "every user of this machine" : "everyone who can reach it");
}

// A server on a unix socket is private, and of several on one machine the first gets the usual
// port.
std::unique_ptr<MetricsEndpoint> ServeMetrics(const ServerFlags& flags, Database& database,
                                              const Lookups& lookups) {
  if (!flags.metrics_listen && flags.listen.starts_with("unix:")) return nullptr;
  try {
    auto metrics = std::make_unique<MetricsEndpoint>(
        flags.metrics_listen.value_or(kUsualMetricsAddress), database, lookups);
    spdlog::info("metrics are at http://{}/metrics", metrics->address());
    return metrics;
  } catch (const Error& error) {
    if (flags.metrics_listen) throw;
    spdlog::warn("{}; --metrics-listen chooses another address", error.what());
    return nullptr;
  }
}

bool HasWork(Database& database) {
  try {
    return database.Transact(HasUnfinishedJobs);
  } catch (const Error&) {
    return true;
  }
}

void AwaitEnd(const ServerFlags& flags, const StopSignals& signals, Database& database,
              const Activity& activity) {
  if (!flags.idle_exit_s) {
    signals.Wait();
    return;
  }
  const std::chrono::seconds idle_time(*flags.idle_exit_s);
  auto last_work = std::chrono::steady_clock::now();
  while (!signals.WaitUntil(DeadlineIn(milliseconds(500)))) {
    const auto now = std::chrono::steady_clock::now();
    if (HasWork(database)) last_work = now;
    if (now - last_work >= idle_time && activity.IdleTime() >= idle_time) {
      spdlog::info("idle for {} s", *flags.idle_exit_s);
      return;
    }
  }
}

void Serve(const ServerFlags& flags, const std::string& database_url, const StopSignals& signals) {
  Database database(database_url);
  if (!PrepareDatabase(database, signals)) return;
  Lookups lookups(database,
                  flags.bests_dir ? std::optional(BestsFolder(*flags.bests_dir)) : std::nullopt);
  while (!lookups.AwaitLoaded(milliseconds(100))) {
    if (signals.WaitUntil(DeadlineIn({}))) return;
  }
  Scheduler scheduler(database, RandomId(), std::chrono::seconds(flags.lease_s),
                      std::clamp(UsableCores(), 2, 8));
  Backing backing{.scheduler = scheduler, .lookups = lookups};
  const Endpoint endpoint(flags.listen, backing);
  const auto metrics = ServeMetrics(flags, database, lookups);
  WarnIfOpen(flags.listen);
  spdlog::info("listening on {}", endpoint.address());
  AwaitEnd(flags, signals, database, backing.activity);
  signals.Request();
  spdlog::info("stopping");
}

int RunServer(const ServerFlags& flags) {
  CheckListenAddress(flags.listen, "--listen");
  if (flags.metrics_listen) CheckListenAddress(*flags.metrics_listen, "--metrics-listen");
  if (flags.database_url && flags.data_dir) {
    throw BadInput("give --database-url or --data-dir, not both");
  }
  std::signal(SIGPIPE, SIG_IGN);
  mallopt(M_ARENA_MAX, 4);                          // Many threads allocate a little each.
  setenv("PGCONNECT_TIMEOUT", "5", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("server"));
  const StopSignals signals;

  std::optional<PrivatePostgres> postgres;
  if (!flags.database_url) {
    postgres.emplace(
        flags.data_dir ? std::filesystem::absolute(*flags.data_dir) : TunefleetHome() / "server",
        [](const std::string& line) { spdlog::warn("{}", line); });
  }
  const std::jthread watchdog([&](const std::stop_token& stopped) {
    const std::stop_callback wake(stopped, [&] { signals.Request(); });
    signals.Wait();
    if (!Pause(stopped, kLongestStop)) return;
    spdlog::warn("leaving without the database, which does not answer");
    std::_Exit(kExitDone);
  });
  Serve(flags, postgres ? postgres->ConnectionString() : flags.database_url.value(), signals);
  return kExitDone;
}

}  // namespace
}  // namespace tunefleet::server

int main(int argc, char** argv) {
  namespace server = tunefleet::server;
  tunefleet::Command program(
      "tunefleet-server",
      "Queues tuning jobs, leases their configs to agents, and serves the best ones.");
  server::ServerFlags flags;
  server::Declare(program, flags);
  program.OnRun([&] { return server::RunServer(flags); });
  return tunefleet::RunProgram(program, argc, argv);
}
