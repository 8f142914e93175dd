#include "agent/backends/gpu/context.h"

#include <fmt/core.h>

#include <utility>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/backends/gpu/buffer.h"
#include "agent/backends/gpu/launch.h"
#include "agent/backends/gpu/session.h"
#include "agent/backends/gpu/timer.h"

namespace tunefleet::agent {
namespace {

class GpuProgram final : public Program {
 public:
  GpuProgram(const GpuSession& session, GpuTimer& timer, Artifact artifact)
      : session_(session),
        timer_(timer),
        artifact_(std::move(artifact)),
        module_(session, session.Driver().unload_module) {
    CheckLoading(session.Driver().load_module(module_.place(), artifact_.code.data()));
  }

  [[nodiscard]] const std::vector<KernelInfo>& kernels() const override {
    return artifact_.kernels;
  }

  void WriteSymbol(const std::string& name, std::span<const std::byte> data,
                   bool is_whole) override {
    const auto symbol = artifact_.table.find(name);
    GpuAddress address = 0;
    std::size_t bytes = 0;
    const GpuResult result = symbol == artifact_.table.end()
                                 ? kGpuNotFound
                                 : session_.Driver().find_variable(&address, &bytes, module_.get(),
                                                                   symbol->second.c_str());
    if (result == kGpuNotFound) {
      throw Refusal(fmt::format("symbol \"{}\" is no __constant__ or __device__ variable", name));
    }
    CheckLoading(result);
    if (const auto mismatch = FindSymbolMismatch(name, bytes, data.size(), is_whole)) {
      throw Refusal(*mismatch);
    }
    if (data.empty()) return;
    session_.CheckQueued(session_.Driver().copy_to_card(address, data.data(), data.size()),
                         "copying to a symbol");
  }

  std::unique_ptr<Launch> Prepare(std::span<const Step> steps) override {
    std::unique_ptr<GpuLaunch> launch = session_.card().NewLaunch(session_, timer_);
    for (const Step& step : steps) {
      const KernelInfo& kernel = RequireKernelFor(step, kernels());
      GpuFunction function = nullptr;
      CheckLoading(
          session_.Driver().find_function(&function, module_.get(), kernel.symbol.c_str()));
      launch->Add(function, kernel, step);
    }
    return launch;
  }

 private:
  // The driver loads lazily, so these can come from any call that first needs the code. They are
  // the job's doing, such as a function that -rdc left undefined, and must not cost a device.
  void CheckLoading(GpuResult result) const {
    if (result == kGpuNotFound || result == kGpuUndefinedSymbol || result == kGpuModuleInitFailed ||
        result == kGpuInvalidSource) {
      throw Refusal("the driver cannot load the kernel: " + session_.Driver().describe(result));
    }
    session_.Check(result, "loading the kernel");
  }

  const GpuSession& session_;
  GpuTimer& timer_;
  Artifact artifact_;  // The driver may read the code for as long as the module is loaded.
  GpuOwned<GpuModule> module_;
};

class GpuContext final : public Context {
 public:
  GpuContext(std::unique_ptr<GpuCard> card, const Device& device, const ContextOptions& options)
      : session_(std::move(card), device, options), timer_(session_) {}

  std::unique_ptr<Buffer> Allocate(std::size_t bytes) override {
    return std::make_unique<GpuBuffer>(session_, bytes);
  }

  std::unique_ptr<Program> Load(std::string_view artifact) override {
    return std::make_unique<GpuProgram>(session_, timer_,
                                        Artifact::Decode(artifact, session_.device().toolkit));
  }

  void FreeFlushBuffer() override { timer_.FreeFlushBuffer(); }

 private:
  GpuSession session_;
  GpuTimer timer_;
};

}  // namespace

std::unique_ptr<Context> OpenGpuContext(std::unique_ptr<GpuCard> card, const Device& device,
                                        const ContextOptions& options) {
  return std::make_unique<GpuContext>(std::move(card), device, options);
}

}  // namespace tunefleet::agent
