#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "agent/backends/artifact.h"
#include "agent/backends/backend.h"
#include "agent/backends/checks.h"
#include "agent/backends/host/entry_pointer.h"
#include "agent/backends/host/host_call.h"
#include "agent/backends/host/host_memory.h"
#include "agent/backends/host/imports.h"
#include "agent/backends/host/loaded_library.h"

namespace tunefleet::agent {
namespace {

// Pushes a kernel's data out of this core's caches and the shared one.
class CpuCacheFlush {
 public:
  void Run() {
    constexpr long kMiB = 1 << 20;
    constexpr std::size_t kLineBytes = 64;
    if (!memory_) {
      memory_.emplace(std::clamp(2 * sysconf(_SC_LEVEL3_CACHE_SIZE), 64 * kMiB, 512 * kMiB));
    }
    // Not memset, which bypasses the cache for a block this large.
    volatile std::byte* const bytes = memory_->Range(0, memory_->size()).data();
    for (std::size_t i = 0; i < memory_->size(); i += kLineBytes) bytes[i] = std::byte{1};
  }

 private:
  std::optional<HostBuffer> memory_;
};

class HostLaunch final : public Launch {
 public:
  explicit HostLaunch(CpuCacheFlush& flush) : flush_(flush) {}

  void Add(void* function, const KernelInfo& kernel, const Step& step) {
    calls_.emplace_back(function, kernel, step.arguments);
  }

  Milliseconds Run(const RunOptions& options) override {
    if (options.flush_cache) flush_.Run();
    for (HostCall& call : calls_) call.RestoreValues();
    const auto start = std::chrono::steady_clock::now();
    for (HostCall& call : calls_) call.Invoke();
    const auto end = std::chrono::steady_clock::now();
    if (!options.returned_time) return end - start;

    Milliseconds total{0};
    for (const HostCall& call : calls_) total += call.ReturnedTime();
    return total;
  }

 private:
  CpuCacheFlush& flush_;
  std::deque<HostCall> calls_;
};

class HostProgram final : public Program {
 public:
  HostProgram(Artifact artifact, CpuCacheFlush& flush)
      : kernels_(std::move(artifact.kernels)),
        library_(artifact.code),
        flush_(flush),
        is_stateless_(CallsOnlyStatelessFunctions(artifact.code)) {}

  [[nodiscard]] bool MayChangeProcess() const override { return !is_stateless_; }

  [[nodiscard]] const std::vector<KernelInfo>& kernels() const override { return kernels_; }

  void WriteSymbol(const std::string& name, std::span<const std::byte> /*data*/,
                   bool /*is_whole*/) override {
    throw Refusal(fmt::format("symbol \"{}\": only CUDA kernels have symbols", name));
  }

  std::unique_ptr<Launch> Prepare(std::span<const Step> steps) override {
    auto launch = std::make_unique<HostLaunch>(flush_);
    for (const Step& step : steps) {
      const KernelInfo& kernel = RequireKernelFor(step, kernels_);
      launch->Add(FunctionOf(kernel), kernel, step);
    }
    return launch;
  }

 private:
  [[nodiscard]] void* FunctionOf(const KernelInfo& kernel) const {
    void* const address = library_.Find(kernel.symbol);
    if (address == nullptr) throw Refusal(fmt::format("\"{}\" is not public", kernel.entry));
    return kernel.symbol.starts_with(kEntryPointerPrefix) ? *static_cast<void**>(address) : address;
  }

  std::vector<KernelInfo> kernels_;
  LoadedLibrary library_;
  CpuCacheFlush& flush_;
  bool is_stateless_;
};

class HostContext final : public Context {
 public:
  explicit HostContext(Device device) : device_(std::move(device)) {}

  std::unique_ptr<Buffer> Allocate(std::size_t bytes) override {
    RequireAllocatable(device_, bytes);
    return std::make_unique<HostBuffer>(bytes);
  }

  std::unique_ptr<Program> Load(std::string_view artifact) override {
    return std::make_unique<HostProgram>(Artifact::Decode(artifact, device_.toolkit), flush_);
  }

 private:
  Device device_;
  CpuCacheFlush flush_;
};

}  // namespace

std::unique_ptr<Context> OpenHostContext(const Device& device, const ContextOptions& /*options*/) {
  return std::make_unique<HostContext>(device);
}

}  // namespace tunefleet::agent
