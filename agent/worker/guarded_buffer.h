#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/backend.h"
#include "agent/verify/contents.h"
#include "agent/verify/elements.h"
#include "agent/verify/parts.h"
#include "agent/worker/device_quick_check.h"
#include "agent/worker/spare_memory.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// An argument's device memory, between two guard zones. It starts with the argument's contents.
class GuardedBuffer {
 public:
  // `guard` fills the guard zones. Kernels must leave `read_only` as they find it.
  GuardedBuffer(Context& context, DeviceQuickCheck& quick_check, ResolvedArgument argument,
                std::byte guard, Contents contents, std::vector<Part> read_only);

  // Makes restoring quick, while there is room.
  void KeepCopyOnDevice(SpareMemory& spare);

  // Restores the contents, if kernels may change them.
  void BeforeRun();

  // The same, or fills in the poison for a config's `check`th compared run. For its first, the
  // contents come from the host, where no other config can have harmed them.
  void BeforeComparedRun(std::uint64_t check);

  // Replaces the poison, if it takes any, by its type's probe.
  void FillWithProbe();

  // Until the next BeforeRun and RepairInput, it holds `other` instead of its contents.
  void Overwrite(const Contents& other);

  // Throws a damaging Failure if a guard zone was written to.
  void CheckGuards() const;

  // If what is read-only was changed, restores it and says what changed.
  [[nodiscard]] std::optional<std::string> RepairInput();

  [[nodiscard]] ChunkedData Data() const;
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] Buffer* buffer() const { return buffer_.get(); }
  [[nodiscard]] std::size_t offset() const { return guard_bytes_; }

 private:
  [[nodiscard]] ChunkedData Range(std::size_t start, std::size_t size) const;
  [[nodiscard]] bool Restored() const;
  [[nodiscard]] std::optional<std::string> FindChange(const Part& part) const;

  DeviceQuickCheck& quick_check_;
  ResolvedArgument argument_;
  Contents contents_;
  Contents stored_;  // As the device holds them.
  std::vector<Part> read_only_;
  std::size_t guard_bytes_;
  std::byte guard_;
  std::unique_ptr<Buffer> buffer_;
  SpareBuffer copy_;
  bool copy_is_filled_ = false;
};

}  // namespace tunefleet::agent
