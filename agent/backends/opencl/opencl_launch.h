#pragma once

#include <array>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "agent/backends/backend.h"
#include "agent/backends/opencl/opencl_memory.h"
#include "agent/backends/opencl/session.h"

namespace tunefleet::agent {

// Steps with their arguments set, timed by the device's profiling events.
class OpenClLaunch final : public Launch {
 public:
  OpenClLaunch(OpenClSession& session, std::function<void()> flush_cache);

  void Add(cl_program program, const KernelInfo& info, const Step& step);

  Milliseconds Run(const RunOptions& options) override;

 private:
  struct ReadyStep {
    std::string entry;
    std::vector<OpenClOwned<cl_mem>> memory{};
    OpenClOwned<cl_kernel> kernel{};
    std::array<std::size_t, 3> global{};
    std::array<std::size_t, 3> local{};
  };

  void SetArgument(ReadyStep& step, cl_uint index, const Argument& argument);
  void RequireShape(const ReadyStep& ready, const KernelInfo& info, const Step& step) const;
  void Await(const std::vector<OpenClOwned<cl_event>>& events);
  [[nodiscard]] cl_ulong NanosecondsAt(cl_event event, cl_profiling_info moment) const;

  OpenClSession& session_;
  std::function<void()> flush_cache_;
  std::deque<OpenClTexture> textures_;
  std::vector<ReadyStep> steps_;
  bool has_run_ = false;
};

}  // namespace tunefleet::agent
