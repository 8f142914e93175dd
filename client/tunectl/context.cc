#include "client/tunectl/context.h"

#include <fmt/core.h>

#include <cstdio>

#include "client/connection/connection.h"
#include "client/display/phrases.h"
#include "client/local/local_server.h"
#include "platform/flags/program.h"
#include "platform/system/host.h"

namespace tunefleet::client {
namespace {

// The local server is known to come back, as long as its database may take to recover.
constexpr std::chrono::seconds kLocalPatience{30};

ConnectionOptions StartLocalServer() {
  const std::filesystem::path home = TunefleetHome();
  bool launched = false;
  const auto on_launch = [&] {
    launched = true;
    Remark(fmt::format("Starting the local server in {}.", home.string()));
  };
  const LocalState state = LocalServer(home).Start({.on_launch = on_launch});
  if (!launched) Remark(fmt::format("Using the local server in {}.", home.string()));
  return {.address = state.address, .patience = kLocalPatience, .revive = [home] {
            return LocalServer(home).Revive().address;
          }};
}

}  // namespace

Connection& Context::Connect() {
  if (!connection_) {
    connection_ = std::make_shared<Connection>(
        server.empty() ? StartLocalServer() : ConnectionOptions{.address = server});
  }
  return *connection_;
}

std::string Context::CommandLine(std::string_view arguments) const {
  const bool implied = server == GetEnv("TUNEFLEET_SERVER").value_or("");
  return fmt::format("{} {}{}", ShellWord(program), arguments,
                     implied ? "" : " --server " + ShellWord(server));
}

void Print(std::string_view text) { std::fputs(Printable(text).c_str(), stdout); }

void PrintJson(const Json& value) { std::puts(value.text().c_str()); }

void Remark(std::string_view line) {
  std::fflush(stdout);
  std::fputs((Printable(line) + '\n').c_str(), stderr);
}

}  // namespace tunefleet::client
