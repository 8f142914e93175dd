#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "platform/flags/program.h"
#include "platform/system/host.h"
#include "platform/system/open_files.h"
#include "platform/system/pause.h"
#include "platform/system/signals.h"
#include "server/access/issuing.h"
#include "server/main/flags.h"
#include "server/metrics/metrics_endpoint.h"
#include "server/postgres/data_moves.h"
#include "server/postgres/private_postgres.h"
#include "server/rpc/endpoint.h"
#include "server/store/migrate.h"
#include "server/store/suitability.h"

namespace tunefleet::server {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kLongestWaitForDatabase(30);
// A thread that waits for a frozen database cannot be woken. Nothing is lost by leaving it.
constexpr std::chrono::seconds kLongestStop(15);

// Returns false if it was stopped meanwhile.
bool PrepareDatabase(Database& database, const StopSignals& signals) {
  const Deadline end = DeadlineIn(kLongestWaitForDatabase);
  for (bool is_first = true;; is_first = false) {
    try {
      RequireSuitable(database.url());
      Migrate(database);
      return true;
    } catch (const DatabaseError& error) {
      if (error.trouble() == Trouble::kDenied) throw BadInput(error.what());
      if (std::chrono::steady_clock::now() > end) throw;
      if (is_first)
        spdlog::warn("{}; waiting {} s for it", error.what(), kLongestWaitForDatabase.count());
    }
    if (signals.WaitUntil(DeadlineIn(milliseconds(250)))) return false;
  }
}

std::vector<FirstToken> ReadFirstTokens(const ServerFlags& flags) {
  std::vector<FirstToken> tokens;
  if (flags.admin_token_file) {
    tokens.emplace_back(v1::ROLE_ADMIN, *flags.admin_token_file, "--admin-token-file");
  }
  if (flags.agent_token_file) {
    tokens.emplace_back(v1::ROLE_AGENT, *flags.agent_token_file, "--agent-token-file");
  }
  return tokens;
}

// Refuses to be open beyond loopback, and warns of whatever else is unprotected.
void CheckExposure(const ServerFlags& flags, const Keyring& keyring) {
  const bool is_remote = flags.listening.is_beyond_loopback();
  if (keyring.is_open() && is_remote && !flags.insecure) {
    throw BadInput(
        fmt::format("--listen {} reaches beyond this machine, and no token has been "
                    "made: give --admin-token-file, or else --insecure",
                    flags.listening.address));
  }
  if (keyring.is_open() && is_remote) {
    spdlog::warn(
        "this server is open: everyone who can reach it can submit jobs, whose code its agents "
        "run; `tunectl token create NAME --role admin` closes it");
  } else if (keyring.is_open() && !flags.listening.is_socket()) {
    spdlog::info("this server has no tokens, so other users of this machine may only look up");
  }
  if (is_remote && !flags.listening.has_tls()) {
    spdlog::warn("this server has no TLS: tokens, code and results cross the network in clear");
  }
  if (!keyring.is_open() && !keyring.HasValidAdmin()) {
    spdlog::warn("no admin token is valid; --admin-token-file with a new file makes one");
  }
}

// A server on a unix socket is private, and of several on one machine the first gets the usual
// port.
std::unique_ptr<MetricsEndpoint> ServeMetrics(const ServerFlags& flags, Database& database,
                                              const Lookups& lookups) {
  if (!flags.metrics_listen && flags.listening.is_socket()) return nullptr;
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

std::filesystem::path DataDir(const ServerFlags& flags) {
  return flags.data_dir ? std::filesystem::absolute(*flags.data_dir) : TunefleetHome() / "server";
}

// Whoever has a server to themselves needs no quota.
UploadLimits UploadLimitsOf(const ServerFlags& flags) {
  UploadLimits limits;
  if (flags.data_quota_mib || !flags.trust_socket) {
    limits.quota_bytes = std::int64_t{flags.data_quota_mib.value_or(kUsualDataQuotaMib)} << 20;
  }
  if (!flags.database_url) limits.folder = DataDir(flags) / "postgres";
  return limits;
}

void Serve(const ServerFlags& flags, const std::vector<FirstToken>& first_tokens,
           const std::string& database_url, const StopSignals& signals) {
  Database database(database_url);
  if (!PrepareDatabase(database, signals)) return;
  for (const FirstToken& token : first_tokens) token.Store(database);
  Keyring keyring(database, flags.trust_socket ? Keyring::Mode::kAlwaysOpen
                                               : Keyring::Mode::kOpenUntilFirstToken);
  CheckExposure(flags, keyring);
  Database for_calls(database_url, Database::Use::kCalls);
  Lookups lookups(for_calls,
                  flags.bests_dir ? std::optional(BestsFolder(*flags.bests_dir)) : std::nullopt);
  const Clock clock;
  Scheduler scheduler(database, clock, RandomId(), std::chrono::seconds(flags.lease_s),
                      std::clamp(UsableCores(), 2, 8));
  Backing backing{for_calls, scheduler, lookups, keyring, UploadLimitsOf(flags)};
  // Jobs and agents are served while the bests are being loaded.
  Endpoint endpoint(flags.listening, backing);
  while (!lookups.AwaitLoaded(milliseconds(100))) {
    if (signals.WaitUntil(DeadlineIn({}))) return;
  }
  endpoint.SetReady();
  const auto metrics = ServeMetrics(flags, for_calls, lookups);
  spdlog::info("listening on {}", endpoint.address());
  AwaitEnd(flags, signals, database, backing.activity);
  signals.Request();
  spdlog::info("stopping");
}

int RunServer(const ServerFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);  // There is nothing to read again: the TLS files are followed.
  setenv("PGCONNECT_TIMEOUT", "5", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  RaiseOpenFileLimit();
  flags.Check();
  if (flags.restore) {
    RestoreDump(DataDir(flags), *flags.restore);
    spdlog::info("restored {} into {}", *flags.restore, DataDir(flags).string());
    return kExitDone;
  }
  if (flags.upgrade_postgres) {
    const Upgraded upgraded = UpgradePostgres(DataDir(flags));
    spdlog::info("moved the data to PostgreSQL {}; once it serves you, delete the old copy in {}",
                 upgraded.version, upgraded.old_cluster.string());
    return kExitDone;
  }
  const std::vector<FirstToken> first_tokens = ReadFirstTokens(flags);
  const StopSignals signals;

  std::optional<PrivatePostgres> postgres;
  if (!flags.database_url) {
    postgres.emplace(DataDir(flags), [](const std::string& line) { spdlog::warn("{}", line); });
  }
  const std::jthread watchdog([&](const std::stop_token& stopped) {
    const std::stop_callback wake(stopped, [&] { signals.Request(); });
    signals.Wait();
    if (!Pause(stopped, kLongestStop)) return;
    spdlog::warn("leaving without the database, which does not answer");
    std::_Exit(kExitDone);
  });
  Serve(flags, first_tokens, postgres ? postgres->ConnectionString() : flags.database_url.value(),
        signals);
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
  flags.Declare(program);
  program.OnRun([&] {
    return tunefleet::RunWithLog("server", flags.log, [&] { return server::RunServer(flags); });
  });
  return tunefleet::RunProgram(program, argc, argv);
}
