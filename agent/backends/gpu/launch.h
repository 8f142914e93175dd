#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/backend.h"
#include "agent/backends/gpu/session.h"
#include "agent/backends/gpu/timer.h"

namespace tunefleet::agent {

[[nodiscard]] inline std::uint64_t VolumeOf(const Dim3& extents) {
  return extents[0] * extents[1] * extents[2];
}

// What a driver says of a launch that can never work.
[[nodiscard]] bool IsLaunchRefusal(GpuResult result);

// Steps with their arguments laid out as the drivers take them.
class GpuLaunch : public Launch {
 public:
  GpuLaunch(const GpuSession& session, GpuTimer& timer) : session_(session), timer_(timer) {}

  void Add(GpuFunction function, const KernelInfo& kernel, const Step& step);

  Milliseconds Run(const RunOptions& options) override;

 protected:
  struct ReadyStep {
    std::string entry;
    GpuFunction function;
    Geometry geometry;
    unsigned shared_bytes;
    bool cooperative;
    std::optional<Dim3> cluster{};
    bool spreads_clusters = false;
    std::vector<std::vector<std::byte>> values{};
    std::vector<void*> addresses{};  // Of the values.
  };

  // Sets up what the step needs of this vendor, or refuses it.
  virtual void Configure(const Step& step, ReadyStep& ready) = 0;

  // What the parameter holds. `parameter` is a default one if the compiler has not told.
  [[nodiscard]] virtual std::vector<std::byte> ValueOf(const Argument& argument,
                                                       const KernelParameter& parameter) = 0;

  // Queues a step that is cooperative, or has clusters.
  [[nodiscard]] virtual GpuResult LaunchSpecial(ReadyStep& step) const = 0;

  [[nodiscard]] const GpuSession& session() const { return session_; }
  [[nodiscard]] int AttributeOf(GpuFunction function, GpuFunctionAttribute attribute) const;

 private:
  void RequireAllBlocksAtOnce(const ReadyStep& step) const;
  void Enqueue(ReadyStep& step) const;

  const GpuSession& session_;
  GpuTimer& timer_;
  std::deque<ReadyStep> steps_;
  bool has_run_ = false;
};

}  // namespace tunefleet::agent
