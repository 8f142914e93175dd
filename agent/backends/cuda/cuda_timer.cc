#include "agent/backends/cuda/cuda_timer.h"

#include <cstdint>
#include <variant>

namespace tunefleet::agent {

CudaTimer::CudaTimer(const CudaSession& session)
    : session_(session),
      start_(session, CudaDriver().cuEventDestroy),
      stop_(session, CudaDriver().cuEventDestroy),
      blocking_kernel_(session) {
  for (CudaOwned<CUevent>* event : {&start_, &stop_}) {
    session.Check(session.Driver().cuEventCreate(event->place(), CU_EVENT_DEFAULT),
                  "creating an event");
  }
}

void CudaTimer::FlushCache() {
  if (!flush_) {
    flush_.emplace(session_, std::get<std::int64_t>(session_.device().limits.at("l2_bytes")));
  }
  flush_->Fill(0, flush_->size(), std::byte{0});
}

Milliseconds CudaTimer::Time(const std::function<void()>& enqueue, bool held) {
  const CudaDriverApi& cuda = session_.Driver();
  const auto between_events = [&] {
    session_.Check(cuda.cuEventRecord(start_.get(), session_.stream()), "starting the timer");
    enqueue();
    session_.Check(cuda.cuEventRecord(stop_.get(), session_.stream()), "stopping the timer");
  };
  try {
    held ? blocking_kernel_.HoldDuring(between_events) : between_events();
  } catch (const DeviceError&) {
    // An earlier step may still fault, and the next config must not be blamed for that.
    session_.Await("running the kernel");
    throw;
  }
  session_.Await("running the kernel");
  float elapsed_ms = 0;
  session_.Check(cuda.event_elapsed_ms(&elapsed_ms, start_.get(), stop_.get()),
                 "reading the timer");
  return Milliseconds(elapsed_ms);
}

}  // namespace tunefleet::agent
