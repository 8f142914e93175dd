// Streams and events.

#include <utility>

#include "tests/doubles/cuda/driver.h"
#include "tests/doubles/faults.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return InContext([&](DriverContext& context) {
    // Only such streams keep the single order in which work runs here.
    Require(flags == CU_STREAM_DEFAULT, CUDA_ERROR_NOT_SUPPORTED);
    *stream = context.streams.Add(std::make_shared<Stream>());
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return InContext([&](DriverContext& context) { context.streams.Remove(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return InContext([&](DriverContext& context) {
    if (stream != nullptr) (void)context.streams.At(stream);
    context.Finish();
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return InContext([&](DriverContext& context) {
    Require(flags == CU_EVENT_DEFAULT || flags == CU_EVENT_BLOCKING_SYNC, CUDA_ERROR_NOT_SUPPORTED);
    *event = context.events.Add(std::make_shared<Event>());
  });
}

CUresult cuEventDestroy(CUevent event) {
  return InContext([&](DriverContext& context) { context.events.Remove(event); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return InContext([&](DriverContext& context) {
    constexpr std::uint64_t kCallNs = 2000;
    const std::shared_ptr<Event> event = context.events.At(handle);
    context.Enqueue(stream, kCallNs, [event, &context] {
      const std::uint64_t step_ns = NumberFromEnvironment("TUNEFLEET_DOUBLE_TIMER_STEP_NS", 1);
      event->reached_ns = context.card_ns / step_ns * step_ns;
      return 0;
    });
    *event = {.recorded = true};
    if (std::exchange(context.timer_was_read, false)) context.card.BeginTimedRun();
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return InContext([&](DriverContext& context) {
    const Event first = *context.events.At(start);
    const Event last = *context.events.At(end);
    Require(first.recorded && last.recorded, CUDA_ERROR_INVALID_HANDLE);
    Require(first.reached_ns && last.reached_ns, CUDA_ERROR_NOT_READY);
    const auto elapsed_ns = static_cast<std::int64_t>(*last.reached_ns - *first.reached_ns);
    *milliseconds = static_cast<float>(static_cast<double>(elapsed_ns) / 1e6);
    if (HasFault(context.card, "stopped_timer")) *milliseconds = 0;
    context.timer_was_read = true;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
