#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// Device memory that only saves time. It goes when a config needs the room, so ask for get() anew
// after anything was allocated, loaded or launched. What is gone does not come back.
class SpareBuffer {
 public:
  [[nodiscard]] Buffer* get() const { return place_ ? place_->get() : nullptr; }

 private:
  friend class SpareMemory;

  std::shared_ptr<std::unique_ptr<Buffer>> place_;
};

// Hands out a context's SpareBuffers, and takes their memory back.
class SpareMemory {
 public:
  explicit SpareMemory(Context& context) : context_(context) {}

  // An empty one if there is no room.
  [[nodiscard]] SpareBuffer Allocate(std::size_t bytes);

  // Empties them all. False if none held memory.
  bool GiveUp();

 private:
  Context& context_;
  std::vector<std::weak_ptr<std::unique_ptr<Buffer>>> places_;
};

}  // namespace tunefleet::agent
