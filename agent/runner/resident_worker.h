#pragma once

#include <stop_token>

#include "agent/runner/worker_slot.h"
#include "agent/turns/card_presence.h"

namespace tunefleet::agent {

// A worker that stays on a GPU between requests, until somebody else needs the room.
class ResidentWorker {
 public:
  explicit ResidentWorker(WorkerOptions options);
  ResidentWorker(const ResidentWorker&) = delete;
  ResidentWorker& operator=(const ResidentWorker&) = delete;
  ~ResidentWorker();

  // Hold this during every other call, and while using slot().
  [[nodiscard]] std::unique_lock<Mutex> Use() { return presence_.Use(); }

  // As WorkerSlot::Ask, for a request that opens a context on `device`. If it finds no room, it is
  // put to a fresh worker, once all the node's others have left the device.
  [[nodiscard]] Answer Ask(const Device& device, const StagedJob& job, worker::Request request,
                           const TimeLimits& limits, const std::stop_token& stop);

  // As in CardPresence, for those who ask slot() themselves. Only GPUs are ever cleared of others.
  void Enter(const Device& device, const std::stop_token& stop);
  void Clear(const Device& device, const std::stop_token& stop);
  void Release() { presence_.Leave(); }

  void Tidy() { presence_.LeaveIfUnused(); }

  [[nodiscard]] WorkerSlot& slot() { return slot_; }
  [[nodiscard]] const WorkerOptions& options() const { return slot_.options(); }

 private:
  WorkerSlot slot_;
  CardPresence presence_;
};

}  // namespace tunefleet::agent
