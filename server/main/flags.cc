#include "server/main/flags.h"

#include <fmt/core.h>

#include "core/base/error.h"

namespace tunefleet::server {
namespace {

// Where clients have the same flag, the variable differs: a user's profile must not open a server.
void DeclareAccess(Command& program, ServerFlags& flags) {
  program
      .Option("--tls-cert", "FILE", flags.listening.tls_cert,
              "Speak TLS with this certificate, which is read again when it is renewed")
      .Env("TUNEFLEET_SERVER_TLS_CERT");
  program.Option("--tls-key", "FILE", flags.listening.tls_key, "Its private key")
      .Env("TUNEFLEET_SERVER_TLS_KEY");
  program
      .Option("--tls-client-ca", "FILE", flags.listening.tls_client_ca,
              "Also require of each client a certificate from a CA in this file")
      .Env("TUNEFLEET_TLS_CLIENT_CA");
  program
      .Option("--admin-token-file", "FILE", flags.admin_token_file,
              "Give the token in this file the role admin; a missing file is made")
      .Env("TUNEFLEET_ADMIN_TOKEN_FILE");
  program
      .Option("--agent-token-file", "FILE", flags.agent_token_file, "The same for the role agent")
      .Env("TUNEFLEET_AGENT_TOKEN_FILE");
  program.Switch("--insecure", flags.insecure, "Listen beyond loopback even without TLS or tokens")
      .Env("TUNEFLEET_SERVER_INSECURE");
  program
      .Switch("--trust-socket", flags.trust_socket,
              "Ask for no token: whoever can open the unix socket may do everything")
      .Env("TUNEFLEET_TRUST_SOCKET");
}

}  // namespace

void ServerFlags::Declare(Command& program) {
  program
      .Option("--listen", "ADDRESS", listening.address,
              "HOST:PORT or unix:PATH (default: " + listening.address + ")")
      .Env("TUNEFLEET_LISTEN");
  program
      .Option("--metrics-listen", "HOST:PORT", metrics_listen,
              std::string("Where to serve /metrics, /healthz and /readyz (default: ") +
                  kUsualMetricsAddress + ")")
      .Env("TUNEFLEET_METRICS_LISTEN");
  program.Option("--database-url", "URL", database_url, "The PostgreSQL database to use")
      .Env("TUNEFLEET_DATABASE_URL");
  program
      .Option("--data-dir", "DIR", data_dir,
              "Run a private PostgreSQL here instead (default: TUNEFLEET_HOME/server)")
      .Env("TUNEFLEET_DATA_DIR");
  program.Option("--restore", "DUMP", restore,
                 "Fill a new data folder from a file of `pg_dump --format=custom`, and exit");
  program.Switch("--upgrade-postgres", upgrade_postgres,
                 "Move the data folder to the newest PostgreSQL that is installed, and exit");
  program
      .Option("--bests-dir", "DIR", bests_dir,
              "Keep a copy of the bests here, for programs that reach no server")
      .Env("TUNEFLEET_BESTS_DIR");
  program
      .Option("--data-quota-mib", "N", data_quota_mib,
              fmt::format("The most data that one submitter may have stored (default: {})",
                          kUsualDataQuotaMib))
      .Env("TUNEFLEET_DATA_QUOTA_MIB")
      .Within(0);
  program
      .Option("--lease-seconds", "N", lease_s,
              "How long a silent agent keeps its work (default: 15)")
      .Env("TUNEFLEET_LEASE_SECONDS")
      .Within(1, 86'400);
  program
      .Option("--idle-exit", "SECONDS", idle_exit_s,
              "Exit once no job or client has needed the server for this long")
      .Env("TUNEFLEET_IDLE_EXIT")
      .Within(1);
  DeclareAccess(program, *this);
  DeclareLogFlags(program, log);
}

void ServerFlags::Check() const {
  CheckListenAddress(listening.address, "--listen");
  if (metrics_listen) CheckListenAddress(*metrics_listen, "--metrics-listen");
  if (database_url && data_dir) throw BadInput("give --database-url or --data-dir, not both");
  if (restore && upgrade_postgres) throw BadInput("give --restore or --upgrade-postgres, not both");
  if (database_url && (restore || upgrade_postgres)) {
    throw BadInput("--restore and --upgrade-postgres work on a --data-dir, not a --database-url");
  }
  if (trust_socket && !listening.is_socket()) {
    throw BadInput("--trust-socket needs --listen unix:PATH");
  }
  listening.CheckTls();
  if (listening.is_beyond_loopback() && !listening.has_tls() && !insecure) {
    throw BadInput(fmt::format(
        "--listen {} reaches beyond this machine, which needs TLS and tokens: give --tls-cert, "
        "--tls-key and --admin-token-file, or else --insecure",
        listening.address));
  }
}

}  // namespace tunefleet::server
