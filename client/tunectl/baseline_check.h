#pragma once

#include <string>
#include <vector>

#include "core/base/value.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet::client {

struct Compilation {
  [[nodiscard]] bool ok() const { return status == "ok"; }

  std::string of;  // "kernel" or "reference".
  std::string device;
  std::string toolkit;
  Values workload;
  Values config;
  std::string status;  // A trial's.
  std::string message;
  std::string warnings;
  bool signature_checked = false;
  std::vector<std::string> unchecked;  // What the compiler did not tell of the signature.
  Values metrics;
};

struct BaselineCheck {
  bool ok = false;
  std::vector<Compilation> compilations;
};

// Has tunefleet-worker compile the job's baseline and reference on this machine, once for each
// specialization. A CUDA `architecture` needs no GPU; empty is this machine's. Throws Error for a
// bad job or architecture, and if there is no compiler.
[[nodiscard]] BaselineCheck CompileBaseline(const v1::Job& job, const std::string& architecture);

}  // namespace tunefleet::client
