#include "agent/backends/cuda/cuda_card.h"

#include <cstdint>
#include <variant>

#include "agent/backends/cuda/cuda_launch.h"
#include "agent/backends/gpu/context.h"
#include "platform/device/cuda/cards.h"

namespace tunefleet::agent {
namespace {

// Holds the card's primary context.
class CudaCard final : public GpuCard {
 public:
  explicit CudaCard(const Device& device) : card_(CudaCardOf(device)) {
    CheckGpuResult(CudaDriver(), CudaDriver().cuDevicePrimaryCtxRetain(&context_, card_),
                   "creating a context");
  }
  CudaCard(const CudaCard&) = delete;
  CudaCard& operator=(const CudaCard&) = delete;
  ~CudaCard() override {
    CudaDriver().cuCtxSetCurrent(nullptr);
    CudaDriver().cuDevicePrimaryCtxRelease(card_);
  }

  [[nodiscard]] const ModuleApi& Use() const override {
    CudaDriver().cuCtxSetCurrent(context_);
    return CudaDriver();
  }

  [[nodiscard]] std::unique_ptr<GpuLaunch> NewLaunch(const GpuSession& session,
                                                     GpuTimer& timer) const override {
    return std::make_unique<CudaLaunch>(session, timer);
  }

  [[nodiscard]] unsigned timing_event_flags() const override { return CU_EVENT_DEFAULT; }
  [[nodiscard]] unsigned mapped_memory_flags() const override { return CU_MEMHOSTALLOC_DEVICEMAP; }

  [[nodiscard]] std::size_t FlushBytes(const Device& device) const override {
    return std::get<std::int64_t>(device.limits.at("l2_bytes"));
  }

 private:
  CUdevice card_;
  CUcontext context_ = nullptr;
};

}  // namespace

std::unique_ptr<Context> OpenCudaContext(const Device& device, const ContextOptions& options) {
  return OpenGpuContext(std::make_unique<CudaCard>(device), device, options);
}

}  // namespace tunefleet::agent
