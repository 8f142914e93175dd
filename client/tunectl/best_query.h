#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection/connection.h"
#include "core/base/value.h"
#include "platform/flags/command.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::client {

// How `best`, `history` and `revoke` are told which bests are meant.
struct BestFlags {
  // `otherwise` ends the help of --device and --toolkit.
  void Declare(Command& command, const std::string& otherwise);

  std::string kernel;
  std::vector<std::string> workload;
  std::string device;
  std::string toolkit;
  std::string profile;
};

// What those flags say. A field that is empty was left open.
struct BestQuery {
  // Reads the job file, if one is named. Throws Error.
  explicit BestQuery(const BestFlags& flags);

  // Sets the `kernel` and `job` of a request that has them.
  template <typename Request>
  [[nodiscard]] Request MakeRequest() const {
    Request request;
    if (kernel_hash.empty()) {
      request.set_job_name(job_name);
    } else {
      request.set_kernel_hash(kernel_hash);
    }
    if (rules) *request.mutable_job() = *rules;
    return request;
  }

  // Whether a key of this kernel agrees with all that was not left open.
  [[nodiscard]] bool Covers(const v1::BestKey& key) const;
  [[nodiscard]] bool CoversTarget(const std::string& its_device,
                                  const std::string& its_toolkit) const;

  // Under each key, the best that a lookup gives. Where a hash alone cannot tell, all of them.
  [[nodiscard]] std::vector<v1::Best> ListServed(Connection& connection) const;

  // True if the job's name is also that of a job's folder here, which is meant if the name has no
  // best.
  [[nodiscard]] bool MayMeanFolder() const;

  // For messages: `kernel k1:...` or `the job name "gemm"`.
  [[nodiscard]] std::string KernelText() const;

  std::string kernel_hash;
  std::string job_name;
  std::optional<v1::Job> job;
  std::optional<v1::JobRules> rules;  // The job's, in `profile`.
  Values workload;
  std::string device;   // A name or a pattern.
  std::string toolkit;  // Likewise.
  std::string profile;  // By default the job file's.
};

[[nodiscard]] v1::BestKey KeyOfBest(const v1::Best& best);

// Whether `typed` on a command line can mean `stored`. There, 1 may also be 1.0 or the string "1".
[[nodiscard]] bool CanMean(const Value& typed, const Value& stored);

// Reads each "NAME=VALUE", or several of them joined by commas. Throws Error.
[[nodiscard]] Values ReadWorkloadFlags(const std::vector<std::string>& flags);

}  // namespace tunefleet::client
