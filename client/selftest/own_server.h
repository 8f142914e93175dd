#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/local/run_folder.h"
#include "client/selftest/findings.h"
#include "platform/system/process.h"

namespace tunefleet::selftest {

// A local server in a home of its own, whose agent offers one physical device. It is a child of
// this process, and does not outlive it. Whatever waits for it throws once `stop` is requested.
class OwnServer {
 public:
  // Starts it.
  OwnServer(const std::filesystem::path& home, const TestedDevice& tested, int compile_jobs,
            std::stop_token stop);
  OwnServer(const OwnServer&) = delete;
  OwnServer& operator=(const OwnServer&) = delete;
  ~OwnServer();

  // Throws Error, with the end of a log, if it does not get ready for a job.
  void AwaitReady();

  [[nodiscard]] const std::string& address() const { return address_; }

  // What `tunectl ARGUMENTS --json` prints, whatever its status. Throws Error if that is nothing.
  [[nodiscard]] nlohmann::json Ask(const std::vector<std::string>& arguments) const;

 private:
  client::RunFolder folder_;
  std::stop_token stop_;
  std::optional<Process> supervisor_;
  std::string address_;
};

}  // namespace tunefleet::selftest
