#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "platform/system/fd.h"
#include "platform/system/process.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::server {

// The programs of one PostgreSQL, in a place from which `user` can run them.
//
// Root may have unpacked our package under a home folder that is closed to the user that PostgreSQL
// runs as. They are then run from a copy, which lasts as long as this object.
class PostgresPrograms {
 public:
  PostgresPrograms(std::filesystem::path folder, const std::optional<UserId>& user);

  // One of them, with none of our environment. It gets descriptor 4, and runs as we do.
  [[nodiscard]] ProcessOptions Command(const char* program,
                                       std::vector<std::string> arguments) const;

 private:
  std::filesystem::path folder_;
  std::optional<TempDir> copy_;
  Fd prefix_;
};

// Runs such a command to its end. Throws kFailedPrecondition, as "FAILURE: its complaint".
void RunPostgresTool(const ProcessOptions& command, const std::string& failure);

}  // namespace tunefleet::server
