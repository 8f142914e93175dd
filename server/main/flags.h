#pragma once

#include <optional>
#include <string>

#include "platform/flags/command.h"
#include "platform/logging/logging.h"
#include "server/rpc/listening.h"

namespace tunefleet::server {

inline constexpr const char* kUsualMetricsAddress = "127.0.0.1:7471";
inline constexpr int kUsualDataQuotaMib = 100 << 10;

struct ServerFlags {
  void Declare(Command& program);

  // Throws Error for flags that do not go together, or that would be unsafe.
  void Check() const;

  Listening listening{.address = "127.0.0.1:7470"};
  std::optional<std::string> metrics_listen;
  std::optional<std::string> database_url;
  std::optional<std::string> data_dir;
  std::optional<std::string> restore;
  bool upgrade_postgres = false;
  std::optional<std::string> bests_dir;
  std::optional<int> data_quota_mib;
  int lease_s = 15;
  std::optional<int> idle_exit_s;
  std::optional<std::string> admin_token_file;
  std::optional<std::string> agent_token_file;
  bool insecure = false;
  bool trust_socket = false;
  LogFlags log;
};

}  // namespace tunefleet::server
