#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "client/display/json.h"
#include "platform/access/settings.h"

namespace tunefleet::client {

class Connection;

// What every subcommand gets: the global flags, and the server that they name.
class Context {
 public:
  // The server, which is the local one unless `server` is set; that is then started if need be.
  [[nodiscard]] Connection& Connect();

  // "tunectl ARGUMENTS" for the user to run next, with the flags by which this command reached
  // its server.
  [[nodiscard]] std::string CommandLine(std::string_view arguments) const;

  bool json = false;
  std::string server;
  AccessSettings access;            // Not for the local server.
  std::string program = "tunectl";  // As the user's shell finds it.

 private:
  std::shared_ptr<Connection> connection_;
};

// Results go to stdout, and nothing in them can drive a terminal.
void Print(std::string_view text);
void PrintJson(const Json& value);

// A line on stderr: progress, or a remark that is not the result.
void Remark(std::string_view line);

}  // namespace tunefleet::client
