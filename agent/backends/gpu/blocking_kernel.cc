#include "agent/backends/gpu/blocking_kernel.h"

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
#ifdef __HIP__
  return 10 * wall_clock64();  // Where it ticks at 25 MHz and not 100, a hold may last longer.
#else
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#endif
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

BlockingKernel::BlockingKernel(const GpuSession& session)
    : session_(session),
      module_(session, session.Driver().unload_module),
      flags_(session, session.Driver().free_on_host) {
  const Device& device = session.device();
  const Artifact artifact =
      Artifact::Decode(session.options().compile(device, kHoldSource, kHoldEntry), device.toolkit);

  constexpr std::string_view kDoing = "setting up the blocking kernel";
  const ModuleApi& driver = session.Driver();
  session.Check(driver.load_module(module_.place(), artifact.code.data()), kDoing);
  session.Check(driver.find_function(&function_, module_.get(), kHoldEntry), kDoing);
  session.Check(
      driver.allocate_on_host(flags_.place(), sizeof(Flags), session.card().mapped_memory_flags()),
      kDoing);
  new (flags_.get()) Flags{0, 0};
  session.Check(driver.address_on_card(&flags_on_card_, flags_.get(), 0), kDoing);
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
  session_.Check(session_.Driver().launch(function_, 1, 1, 1, 1, 1, 1, 0, session_.stream(),
                                          arguments.data(), nullptr),
                 "launching the blocking kernel");
  enqueue();
}

}  // namespace tunefleet::agent
