#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/backends/backend.h"
#include "agent/backends/sensors.h"
#include "agent/verify/right_output.h"
#include "agent/worker/guarded_buffer.h"
#include "agent/worker/open_job.h"
#include "agent/worker/protocol/worker.pb.h"
#include "agent/worker/spare_memory.h"
#include "agent/worker/users_code.h"

namespace tunefleet::agent {

// What a worker keeps from one config to the next: the device's context, and whichever buffers,
// right outputs and program the next config can use as they are.
class DeviceResources {
 public:
  DeviceResources(Device device, const ContextOptions& options, std::uint64_t kept_bytes,
                  UsersCode& users_code);

  // One for each of `arguments`; null for those without device memory. Buffers that nobody holds
  // are kept while there is room, since workloads take turns and filling is slow.
  [[nodiscard]] std::vector<std::shared_ptr<GuardedBuffer>> BuffersFor(
      const std::vector<ResolvedArgument>& arguments, const OpenJob& job,
      const worker::ConfigSpec& spec);

  // One for each of `arguments`; null for those that are not compared. `buffers` are theirs, and
  // `spec` names the folders with Recordings. The baseline's are read only if `baseline_recorded`.
  [[nodiscard]] std::vector<std::shared_ptr<const RightOutput>> RightOutputsFor(
      const std::vector<ResolvedArgument>& arguments,
      const std::vector<std::shared_ptr<GuardedBuffer>>& buffers, const OpenJob& job,
      const worker::ConfigSpec& spec, bool baseline_recorded);

  // Before `folder` is recorded into, which a failed attempt may have done before.
  void ForgetRightOutputs(const std::string& folder);

  // A program that nobody else holds, and whose variables nobody has changed.
  [[nodiscard]] std::shared_ptr<Program> Load(const std::filesystem::path& artifact);

  // Throws Failure if a guard zone was written to or, in a job that verifies, an input was changed.
  // Inputs are repaired either way. It looks at the buffers that somebody holds.
  void CheckBuffers(const OpenJob& job);

  // Calls `attempt`, and after NoRoom again, having freed what is only kept to save time. Whatever
  // takes device memory for a config belongs in here.
  void WithRoom(const std::function<void()>& attempt);

  [[nodiscard]] std::unique_ptr<Buffer> Allocate(std::size_t bytes) {
    return context_->Allocate(bytes);
  }
  void FreeFlushBuffer() { context_->FreeFlushBuffer(); }

  [[nodiscard]] SpareMemory& spare_memory() { return spare_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] Sensors* sensors() const { return sensors_.get(); }  // May be null.
  [[nodiscard]] UsersCode& users_code() const { return users_code_; }

 private:
  struct Loaded {
    [[nodiscard]] bool idle() const { return program.use_count() == 1; }

    std::string artifact;
    std::shared_ptr<Program> program;
  };

  struct Kept {
    [[nodiscard]] bool idle() const { return buffer.use_count() == 1; }

    std::shared_ptr<GuardedBuffer> buffer;
    std::uint64_t last_check = 0;  // The value of `checks_` when it was last known to be whole.
  };

  // The kept buffer, unless there is none or a stray write has reached it.
  [[nodiscard]] std::shared_ptr<GuardedBuffer> TakeKept(const std::string& key);
  void MakeRoom(std::uint64_t new_bytes);

  // Both are false if there was none.
  bool UnloadIdlePrograms();
  bool FreeIdleBuffers();

  Device device_;
  std::uint64_t kept_bytes_;
  UsersCode& users_code_;
  std::unique_ptr<Context> context_;
  SpareMemory spare_;
  DeviceQuickCheck quick_check_;
  std::unique_ptr<Sensors> sensors_;
  std::map<std::string, Kept> buffers_;
  std::uint64_t checks_ = 0;
  std::map<std::string, std::shared_ptr<const RightOutput>> right_outputs_;
  std::uint64_t right_output_bytes_ = 0;
  std::string last_right_outputs_;
  std::vector<Loaded> programs_;
};

}  // namespace tunefleet::agent
