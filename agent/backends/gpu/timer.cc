#include "agent/backends/gpu/timer.h"

namespace tunefleet::agent {

GpuTimer::GpuTimer(const GpuSession& session)
    : session_(session),
      start_(session, session.Driver().destroy_event),
      stop_(session, session.Driver().destroy_event),
      blocking_kernel_(session) {
  for (GpuOwned<GpuEvent>* event : {&start_, &stop_}) {
    session.Check(
        session.Driver().create_event(event->place(), session.card().timing_event_flags()),
        "creating an event");
  }
}

void GpuTimer::FlushCache() {
  if (!flush_) flush_.emplace(session_, session_.card().FlushBytes(session_.device()));
  flush_->Fill(0, flush_->size(), std::byte{0});
}

Milliseconds GpuTimer::Time(const std::function<void()>& enqueue, bool held) {
  const ModuleApi& driver = session_.Driver();
  const auto between_events = [&] {
    session_.Check(driver.record_event(start_.get(), session_.stream()), "starting the timer");
    enqueue();
    session_.Check(driver.record_event(stop_.get(), session_.stream()), "stopping the timer");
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
  session_.Check(driver.elapsed_ms(&elapsed_ms, start_.get(), stop_.get()), "reading the timer");
  return Milliseconds(elapsed_ms);
}

}  // namespace tunefleet::agent
