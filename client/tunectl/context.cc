#include "client/tunectl/context.h"

#include <fmt/core.h>

#include <cstdio>

#include "client/connection/connection.h"
#include "client/display/phrases.h"
#include "platform/flags/program.h"
#include "platform/system/host.h"

namespace tunefleet::client {

Connection& Context::Connect() {
  if (!connection_)
    connection_ = std::make_shared<Connection>(ConnectionOptions{.address = server});
  return *connection_;
}

std::string Context::CommandLine(std::string_view arguments) const {
  const bool implied = server == GetEnv("TUNEFLEET_SERVER").value_or("");
  return fmt::format("tunectl {}{}", arguments, implied ? "" : " --server " + ShellWord(server));
}

void Print(std::string_view text) { std::fputs(Printable(text).c_str(), stdout); }

void PrintJson(const Json& value) { std::puts(value.text().c_str()); }

void Remark(std::string_view line) {
  std::fflush(stdout);
  std::fputs((Printable(line) + '\n').c_str(), stderr);
}

}  // namespace tunefleet::client
