#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "platform/system/process.h"

namespace tunefleet::bench {

// A tunefleet-server on a free port of loopback, for as long as this object lives.
class OwnServer {
 public:
  // Returns once it serves. Throws Error, with its log, if it does not start.
  OwnServer(const std::string& database_url, const std::filesystem::path& log);

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] pid_t pid() const { return process_.pid(); }
  // The most that it has had resident so far.
  [[nodiscard]] std::int64_t PeakMemoryMib() const;

 private:
  Process process_;
  std::string address_;
};

}  // namespace tunefleet::bench
