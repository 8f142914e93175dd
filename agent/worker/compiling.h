#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "agent/compilers/compiler.h"
#include "agent/worker/open_job.h"
#include "agent/worker/protocol/progress.h"
#include "agent/worker/protocol/worker.pb.h"

namespace tunefleet::agent {

// Answers requests to compile, keeping each device's compiler open.
class Compiling {
 public:
  explicit Compiling(Progress& progress) : progress_(progress) {}

  // Writes the artifact and fills in `reply`, or throws Failure.
  void Compile(const OpenJob& job, const Device& device, const worker::Compile& task,
               worker::Reply& reply);

 private:
  Compiler& CompilerFor(const Device& device);

  Progress& progress_;
  std::vector<std::pair<Device, std::unique_ptr<Compiler>>> compilers_;
};

}  // namespace tunefleet::agent
