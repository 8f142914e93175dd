#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/selftest/own_server.h"
#include "core/base/value.h"
#include "platform/device/device.h"

namespace tunefleet::selftest {

// Real jobs on one device of a server. Each check returns what it saw, or throws what is wrong.
class JobChecks {
 public:
  // The jobs' files go into `folder`.
  JobChecks(const OwnServer& server, const TestedDevice& tested, std::filesystem::path folder);

  std::string PlantedFaults();

  // These two also see a good config run after it.
  std::string Hang();
  std::string IllegalAccess();

  std::string Gemm();

  // The library finds the winner of Gemm(), as an application on this machine would.
  std::string Lookup();

  // Gemm() and Lookup() once more, with host code beside the kernel.
  std::string WithNvcc(const std::string& toolkit);
  std::string WithTriton(const std::string& toolkit);

 private:
  struct Outcome;

  [[nodiscard]] Outcome Run(const std::filesystem::path& job) const;

  // Requires the right status of each, and returns the last one's.
  std::string RunFaults(const std::vector<int>& faults);
  std::string Survive(int fault);

  const OwnServer& server_;
  Device device_;
  bool is_shown_alone_;
  std::filesystem::path folder_;
  std::string gemm_hash_;
  Values gemm_winner_;
};

}  // namespace tunefleet::selftest
