#pragma once

// The state behind the double of libcuda.so.1, and what all of its calls check.

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "tests/doubles/card.h"
#include "tests/doubles/ptx/memory.h"
#include "tests/doubles/ptx/module.h"

namespace tunefleet::doubles {

inline void Require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Rejection{otherwise};
}

// The objects of one kind in one context. No handle is given out twice, so a stale one is caught.
template <typename Handle, typename Object>
class Handles {
 public:
  Handle Add(std::shared_ptr<Object> object) {
    static std::uintptr_t last = 0x1000;
    const auto handle = reinterpret_cast<Handle>(last += 8);
    objects_[handle] = std::move(object);
    return handle;
  }
  [[nodiscard]] std::shared_ptr<Object> At(Handle handle) const {
    Require(objects_.contains(handle), CUDA_ERROR_INVALID_HANDLE);
    return objects_.at(handle);
  }
  void Remove(Handle handle) { Require(objects_.erase(handle) == 1, CUDA_ERROR_INVALID_HANDLE); }

 private:
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

struct LoadedModule {
  Module module;
  std::map<std::string, int> registers;
  std::size_t code_digest;
  std::map<std::string, CUfunction> functions{};
};

struct Kernel {
  const Module& module;
  const Function& function;
  int registers;
  int most_dynamic_bytes;
  std::size_t code_digest;
  bool allows_large_clusters = false;
  bool launched = false;
};

struct Event {
  bool recorded = false;
  std::optional<std::uint64_t> reached_ns{};
};

struct Stream {};

// Work runs only when the host waits for it, in the order of the calls whatever their streams, and
// takes simulated time. The host has a simulated clock too, so that launch latency shows.
class DriverContext {
 public:
  explicit DriverContext(Card& its_card) : card(its_card), use(its_card), memory(use) {}

  // The call takes the host `call_ns`. `work` returns how long it takes the card.
  void Enqueue(CUstream stream, std::uint64_t call_ns, std::function<std::uint64_t()> work);

  // Runs what is queued. Throws the Rejection of a kernel that faults, as every later call will.
  void Finish();

  Card& card;
  int references = 0;
  CardUse use;
  DeviceMemory memory;
  std::size_t stack_bytes = 0;  // Set aside for launches, and kept.
  Handles<CUarray, Texture> arrays;
  Handles<CUstream, Stream> streams;
  Handles<CUevent, Event> events;
  Handles<CUmodule, LoadedModule> modules;
  Handles<CUfunction, Kernel> kernels;
  std::uint64_t host_ns = 0;
  std::uint64_t card_ns = 0;
  bool cache_is_cold = true;
  bool timer_was_read = true;

 private:
  std::minstd_rand wake_ups_;
  std::deque<std::pair<std::uint64_t, std::function<std::uint64_t()>>> queue_;
};

struct DriverState {
  bool initialized = false;
  std::vector<Card*> visible;
  std::map<CUdevice, CUcontext> primary;
  std::map<CUcontext, std::unique_ptr<DriverContext>> contexts;
  CUresult fault = CUDA_SUCCESS;  // It outlasts its context.

  [[nodiscard]] Card& CardOf(CUdevice device) const;
};

[[nodiscard]] CUcontext& CurrentContext();  // This thread's.

// Runs a call's body under the driver's lock, and turns a Rejection into its result.
CUresult BeforeInit(const std::function<void(DriverState&)>& body);
CUresult AfterInit(const std::function<void(DriverState&)>& body);
CUresult InContext(const std::function<void(DriverContext&)>& body);

// Appends a line to the file that TUNEFLEET_DOUBLE_CALLS names. False if it names none.
bool LogCall(const std::string& json);
[[nodiscard]] std::string JsonHex(std::span<const std::byte> bytes);

template <typename Items>
[[nodiscard]] std::string JsonList(const Items& items) {
  std::ostringstream text;
  for (const auto& item : items) text << (text.tellp() > 0 ? "," : "") << item;
  return '[' + text.str() + ']';
}

}  // namespace tunefleet::doubles
