#pragma once

#include <optional>
#include <string>
#include <vector>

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

  // Sets the `kernel` of a request that has one.
  template <typename Request>
  [[nodiscard]] Request MakeRequest() const {
    Request request;
    if (kernel_hash.empty()) {
      request.set_job_name(job_name);
    } else {
      request.set_kernel_hash(kernel_hash);
    }
    return request;
  }

  // Whether a key of this kernel agrees with all that was not left open.
  [[nodiscard]] bool Covers(const v1::BestKey& key) const;

  // True if the job's name is also that of a job's folder here, which is meant if the name has no
  // best.
  [[nodiscard]] bool MayMeanFolder() const;

  // For messages: `kernel k1:...` or `the job name "gemm"`.
  [[nodiscard]] std::string KernelText() const;

  std::string kernel_hash;
  std::string job_name;
  std::optional<v1::Job> job;
  Values workload;
  std::string device;   // A name or a pattern.
  std::string toolkit;  // Likewise.
  std::string profile;  // By default the job file's.
};

// Whether `typed` on a command line can mean `stored`. There, 1 may also be 1.0 or the string "1".
[[nodiscard]] bool CanMean(const Value& typed, const Value& stored);

// Reads each "NAME=VALUE", or several of them joined by commas. Throws Error.
[[nodiscard]] Values ReadWorkloadFlags(const std::vector<std::string>& flags);

}  // namespace tunefleet::client
