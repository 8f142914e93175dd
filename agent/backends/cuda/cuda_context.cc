#include <fmt/core.h>

#include <utility>

#include "agent/backends/artifact.h"
#include "agent/backends/backend.h"
#include "agent/backends/checks.h"
#include "agent/backends/cuda/cuda_launch.h"
#include "agent/backends/cuda/cuda_memory.h"
#include "agent/backends/cuda/cuda_timer.h"
#include "agent/backends/cuda/session.h"

namespace tunefleet::agent {
namespace {

class CudaProgram final : public Program {
 public:
  CudaProgram(const CudaSession& session, CudaTimer& timer, Artifact artifact)
      : session_(session),
        timer_(timer),
        artifact_(std::move(artifact)),
        module_(session, CudaDriver().cuModuleUnload) {
    CheckLoading(session.Driver().cuModuleLoadData(module_.place(), artifact_.code.data()));
  }

  [[nodiscard]] const std::vector<KernelInfo>& kernels() const override {
    return artifact_.kernels;
  }

  void WriteSymbol(const std::string& name, std::span<const std::byte> data) override {
    const auto symbol = artifact_.table.find(name);
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    const CUresult result = symbol == artifact_.table.end()
                                ? CUDA_ERROR_NOT_FOUND
                                : session_.Driver().cuModuleGetGlobal(
                                      &address, &bytes, module_.get(), symbol->second.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) {
      throw Refusal(fmt::format("symbol \"{}\" is no __constant__ or __device__ variable", name));
    }
    CheckLoading(result);
    if (data.size() > bytes) {
      throw Refusal(fmt::format("symbol \"{}\" holds {} bytes, but its argument has {}", name,
                                bytes, data.size()));
    }
    if (data.empty()) return;
    session_.CheckQueued(session_.Driver().cuMemcpyHtoD(address, data.data(), data.size()),
                         "copying to a symbol");
  }

  std::unique_ptr<Launch> Prepare(std::span<const Step> steps) override {
    auto launch = std::make_unique<CudaLaunch>(session_, timer_);
    for (const Step& step : steps) {
      const KernelInfo& kernel = RequireKernelFor(step, kernels());
      CUfunction function = nullptr;
      CheckLoading(
          session_.Driver().cuModuleGetFunction(&function, module_.get(), kernel.symbol.c_str()));
      launch->Add(function, kernel, step);
    }
    return launch;
  }

 private:
  // The driver loads lazily, so these can come from any call that first needs the code. They are
  // the job's doing, such as a function that -rdc left undefined, and must not cost a device.
  void CheckLoading(CUresult result) const {
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND ||
        result == CUDA_ERROR_SHARED_OBJECT_INIT_FAILED || result == CUDA_ERROR_INVALID_SOURCE) {
      throw Refusal("the driver cannot load the kernel: " + CudaDriver().Describe(result));
    }
    session_.Check(result, "loading the kernel");
  }

  const CudaSession& session_;
  CudaTimer& timer_;
  Artifact artifact_;  // The driver may read the cubin for as long as the module is loaded.
  CudaOwned<CUmodule> module_;
};

class CudaContext final : public Context {
 public:
  CudaContext(const Device& device, const ContextOptions& options)
      : session_(device, options), timer_(session_) {}

  std::unique_ptr<Buffer> Allocate(std::size_t bytes) override {
    return std::make_unique<CudaBuffer>(session_, bytes);
  }

  std::unique_ptr<Program> Load(std::string_view artifact) override {
    return std::make_unique<CudaProgram>(session_, timer_,
                                         Artifact::Decode(artifact, session_.device().toolkit));
  }

  void FreeFlushBuffer() override { timer_.FreeFlushBuffer(); }

 private:
  CudaSession session_;
  CudaTimer timer_;
};

}  // namespace

std::unique_ptr<Context> OpenCudaContext(const Device& device, const ContextOptions& options) {
  return std::make_unique<CudaContext>(device, options);
}

}  // namespace tunefleet::agent
