#include "agent/backends/cuda/blocking_kernel.h"

#include <array>
#include <atomic>
#include <memory>
#include <new>

#include "agent/backends/artifact.h"

namespace tunefleet::agent {
namespace {

constexpr const char* kHoldEntry = "tunefleet_hold";
constexpr const char* kHoldSource = R"(
__device__ unsigned long long NowNs() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void tunefleet_hold(volatile unsigned* flags, unsigned hold,
                                          unsigned most_ns) {
  const unsigned long long start = NowNs();
  while (flags[0] != hold) {
    if (NowNs() - start > most_ns) {
      flags[1] = hold;
      return;
    }
  }
}
)";

// Queueing takes microseconds, unless this process loses its core.
constexpr unsigned kLongestHoldNs = 100'000'000;
constexpr int kMostExpiredInARow = 3;

}  // namespace

BlockingKernel::BlockingKernel(const CudaSession& session)
    : session_(session),
      module_(session, CudaDriver().cuModuleUnload),
      flags_(session, CudaDriver().cuMemFreeHost) {
  const Device& device = session.device();
  const Artifact artifact =
      Artifact::Decode(session.options().compile(device, kHoldSource, kHoldEntry), device.toolkit);

  constexpr std::string_view kDoing = "setting up the blocking kernel";
  const CudaDriverApi& cuda = session.Driver();
  session.Check(cuda.cuModuleLoadData(module_.place(), artifact.code.data()), kDoing);
  session.Check(cuda.cuModuleGetFunction(&function_, module_.get(), kHoldEntry), kDoing);
  session.Check(cuda.cuMemHostAlloc(flags_.place(), sizeof(Flags), CU_MEMHOSTALLOC_DEVICEMAP),
                kDoing);
  new (flags_.get()) Flags{0, 0};
  session.Check(cuda.cuMemHostGetDevicePointer(&flags_on_card_, flags_.get(), 0), kDoing);
}

void BlockingKernel::HoldDuring(const std::function<void()>& enqueue) {
  auto* const flags = static_cast<Flags*>(flags_.get());
  if (expired_in_a_row_ == kMostExpiredInARow) return enqueue();

  ++hold_;
  const auto release = [this](Flags* held) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    held->released = hold_;
    expired_in_a_row_ = held->expired == hold_ ? expired_in_a_row_ + 1 : 0;
  };
  const std::unique_ptr<Flags, decltype(release)> released_at_the_end(flags, release);
  unsigned most_ns = kLongestHoldNs;
  std::array<void*, 3> arguments = {&flags_on_card_, &hold_, &most_ns};
  session_.Check(session_.Driver().cuLaunchKernel(function_, 1, 1, 1, 1, 1, 1, 0, session_.stream(),
                                                  arguments.data(), nullptr),
                 "launching the blocking kernel");
  enqueue();
}

}  // namespace tunefleet::agent
