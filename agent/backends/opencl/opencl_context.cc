#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/backends/artifact.h"
#include "agent/backends/backend.h"
#include "agent/backends/checks.h"
#include "agent/backends/opencl/opencl_launch.h"
#include "agent/backends/opencl/opencl_memory.h"
#include "agent/backends/opencl/session.h"
#include "agent/pocl/pocl.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "platform/system/working_folder.h"

namespace tunefleet::agent {
namespace {

class OpenClProgram final : public Program {
 public:
  OpenClProgram(OpenClSession& session, OpenClOwned<cl_program> program,
                std::vector<KernelInfo> kernels, std::function<void()> flush_cache,
                bool may_have_variables)
      : session_(session),
        program_(std::move(program)),
        kernels_(std::move(kernels)),
        flush_cache_(std::move(flush_cache)),
        may_have_variables_(may_have_variables) {}

  [[nodiscard]] const std::vector<KernelInfo>& kernels() const override { return kernels_; }

  [[nodiscard]] bool MayHaveVariables() const override { return may_have_variables_; }

  void WriteSymbol(const std::string& name, std::span<const std::byte> /*data*/,
                   bool /*is_whole*/) override {
    throw Refusal(fmt::format(
        "symbol \"{}\": only CUDA kernels have symbols; pass a __constant pointer instead", name));
  }

  std::unique_ptr<Launch> Prepare(std::span<const Step> steps) override {
    auto launch = std::make_unique<OpenClLaunch>(session_, flush_cache_);
    for (const Step& step : steps)
      launch->Add(program_.get(), RequireKernelFor(step, kernels_), step);
    return launch;
  }

 private:
  OpenClSession& session_;
  OpenClOwned<cl_program> program_;
  std::vector<KernelInfo> kernels_;
  std::function<void()> flush_cache_;
  bool may_have_variables_;
};

class OpenClContext final : public Context {
 public:
  OpenClContext(const Device& device, const ContextOptions& options) : session_(device, options) {}

  std::unique_ptr<Buffer> Allocate(std::size_t bytes) override {
    return std::make_unique<OpenClBuffer>(session_, bytes);
  }

  std::unique_ptr<Program> Load(std::string_view bytes) override {
    Artifact artifact = Artifact::Decode(bytes, session_.device().toolkit);
    OpenClSession::Build build = IsPocl(session_.device().toolkit)
                                     ? BuildAgain(artifact)
                                     : session_.BuildBinary(artifact.code, artifact.options);
    session_.Check(build.status, "loading the compiled kernel");
    // OpenCL C 1, the default, has none outside its kernels.
    const bool may_have_variables = artifact.options.find("-cl-std=") != std::string::npos;
    return std::make_unique<OpenClProgram>(
        session_, std::move(build.program), std::move(artifact.kernels), [this] { FlushCache(); },
        may_have_variables);
  }

  void FreeFlushBuffer() override { flush_.reset(); }

 private:
  OpenClSession::Build BuildAgain(const Artifact& artifact) {
    if (artifact.table.empty()) return session_.BuildSource(artifact.code, artifact.options);
    const TempDir folder("tunefleet-headers");
    for (const auto& [path, text] : artifact.table) {
      std::filesystem::create_directories((folder.path() / path).parent_path());
      WriteFile(folder.path() / path, text);
    }
    const WorkingFolder inside(folder.path());
    return session_.BuildSource(artifact.code, artifact.options);
  }

  void FlushCache() {
    if (!flush_) flush_.emplace(session_, BytesToFlushUntoldCaches(session_.device()));
    flush_->EnqueueFill(0, flush_->size(), std::byte{1});
  }

  OpenClSession session_;
  std::optional<OpenClBuffer> flush_;
};

}  // namespace

std::unique_ptr<Context> OpenOpenClContext(const Device& device, const ContextOptions& options) {
  return std::make_unique<OpenClContext>(device, options);
}

}  // namespace tunefleet::agent
