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
        server.empty()
            ? StartLocalServer()
            : ConnectionOptions{.address = server, .credentials = Credentials::Read(access)});
  }
  return *connection_;
}

std::string Context::CommandLine(std::string_view arguments) const {
  std::string line = fmt::format("{} {}", ShellWord(program), arguments);
  const auto repeat = [&](const char* flag, const char* variable, const std::string& value) {
    if (value != GetEnv(variable).value_or(""))
      line += fmt::format(" {} {}", flag, ShellWord(value));
  };
  repeat("--server", "TUNEFLEET_SERVER", server);
  for (const AccessFile& file : kAccessFiles) repeat(file.flag, file.variable, access.*file.path);
  if (access.insecure && !GetEnv(kInsecureVariable)) line += " --insecure";
  return line;
}

void Print(std::string_view text) { std::fputs(Printable(text).c_str(), stdout); }

void PrintJson(const Json& value) { std::puts(value.text().c_str()); }

void Remark(std::string_view line) {
  std::fflush(stdout);
  std::fputs((Printable(line) + '\n').c_str(), stderr);
}

}  // namespace tunefleet::client
