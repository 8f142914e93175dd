#include "tests/doubles/cuda/driver.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

namespace tunefleet::doubles {
namespace {

DriverState driver_state;
std::mutex driver_mutex;
std::atomic<pid_t> initialized_in = 0;

}  // namespace

void DriverContext::Enqueue(CUstream stream, std::uint64_t call_ns,
                            std::function<std::uint64_t()> work) {
  if (stream != nullptr) (void)streams.At(stream);
  queue_.emplace_back(host_ns += call_ns, std::move(work));
}

void DriverContext::Finish() {
  try {
    for (const auto& [queued_ns, work] : std::exchange(queue_, {})) {
      card_ns = std::max(card_ns, queued_ns);
      const std::uint64_t spent_ns = work();
      card_ns += spent_ns;
    }
  } catch (const Rejection& rejection) {
    driver_state.fault = rejection.result;
    throw;
  }
  // The host takes a while to notice, which has nothing to do with the steps of the card's timer.
  host_ns = std::max(host_ns, card_ns) + wake_ups_() % 2000;
}

Card& DriverState::CardOf(CUdevice device) const {
  Require(device >= 0 && device < std::ssize(visible), CUDA_ERROR_INVALID_DEVICE);
  return *visible[device];
}

CUcontext& CurrentContext() {
  thread_local CUcontext current = nullptr;
  return current;
}

CUresult BeforeInit(const std::function<void(DriverState&)>& body) {
  // In a child that was forked after cuInit, every call fails, even cuInit.
  if (initialized_in != 0 && initialized_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  const std::scoped_lock lock(driver_mutex);
  try {
    body(driver_state);
    if (driver_state.initialized) initialized_in = getpid();
  } catch (const Rejection& rejection) {
    if (!rejection.note.empty()) {
      std::fprintf(stderr, "the double of the CUDA driver %s\n", rejection.note.c_str());
    }
    return rejection.result;
  }
  return CUDA_SUCCESS;
}

CUresult AfterInit(const std::function<void(DriverState&)>& body) {
  return BeforeInit([&](DriverState& state) {
    Require(state.initialized, CUDA_ERROR_NOT_INITIALIZED);
    body(state);
  });
}

CUresult InContext(const std::function<void(DriverContext&)>& body) {
  return AfterInit([&](DriverState& state) {
    Require(CurrentContext() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    Require(state.contexts.contains(CurrentContext()), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    Require(state.fault == CUDA_SUCCESS, state.fault);
    body(*state.contexts.at(CurrentContext()));
  });
}

}  // namespace tunefleet::doubles
