#include "agent/worker/compiling.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "agent/backends/checks.h"
#include "agent/verify/failure.h"
#include "agent/worker/kernel_metrics.h"
#include "core/base/text.h"
#include "core/job/misfit.h"
#include "core/wire/values.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kWarningLimitBytes = 4096;
constexpr int kLargestHeapBlockBytes = 32 << 20;
constexpr int kFreeHeapKeptBytes = 128 << 20;

CompileRequest RequestFor(const ResolvedBuild& build, const std::filesystem::path& folder) {
  return {.language = build.language,
          .source = build.source,
          .file_name = build.file_name,
          .folder = folder,
          .include_dirs = build.include_dirs,
          .options = build.options,
          .entries = build.entries,
          .symbols = build.symbols,
          .compiler = build.compiler,
          .libraries = build.libraries};
}

// The config on each workload where it can run. If there is none, the first one's failure.
std::vector<ResolvedConfig> ResolveForAll(const OpenJob& job, const Device& device,
                                          const worker::Compile& task) {
  std::vector<ResolvedConfig> resolved;
  std::exception_ptr first_failure;
  for (const v1::Workload& workload : task.workloads()) {
    try {
      resolved.push_back(job.Resolve(FromProto(task.config()), FromProto(workload.values()),
                                     device.limits, task.reference()));
    } catch (const Failure&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (!resolved.empty()) return resolved;
  if (first_failure) std::rethrow_exception(first_failure);
  throw Error(Error::Code::kInternal, "a compilation needs a workload");
}

Failure Misfit(const std::string& how) {
  return {v1::TRIAL_STATUS_LAUNCH_ERROR, std::string(kMisfitPrefix) + how};
}

void CheckSignatures(const ResolvedConfig& config, const std::vector<KernelInfo>& kernels,
                     const Device& device, worker::Reply& reply) {
  for (const ResolvedStep& step : config.steps) {
    const auto kernel = std::ranges::find(kernels, step.entry, &KernelInfo::entry);
    if (kernel == kernels.end()) continue;
    const std::vector<Argument> arguments = ToStep(step, config.arguments).arguments;
    std::optional<std::string> mismatch = FindSignatureMismatch(*kernel, arguments);
    if (!mismatch && device.is_host()) mismatch = FindHostCallObstacle(*kernel, arguments);
    if (mismatch) throw Misfit(*mismatch);
    for (const std::string& aspect : UncheckedAspects(*kernel, arguments)) {
      if (std::ranges::count(reply.unchecked(), aspect) == 0) reply.add_unchecked(aspect);
    }
  }
}

void CheckSymbols(const ResolvedConfig& config, const SymbolBytes& told, worker::Reply& reply) {
  for (const ResolvedArgument& argument : config.arguments) {
    if (argument.symbol.empty()) continue;
    const auto room = told.find(argument.symbol);
    reply.add_unchecked(fmt::format(
        "the {} of the symbol {}", room == told.end() ? "size and type" : "type", argument.symbol));
    if (room == told.end()) continue;
    if (const auto mismatch = FindSymbolMismatch(argument.symbol, room->second, argument.bytes(),
                                                 argument.form == ValueForm::kStruct)) {
      reply.set_launch_obstacle(*mismatch);
    }
  }
}

void RequireReturnedTimes(const std::vector<KernelInfo>& kernels) {
  for (const KernelInfo& kernel : kernels) {
    if (!kernel.result || kernel.result->kind == KernelParameter::Kind::kFloat) continue;
    throw Misfit(fmt::format(
        "with `timer: returned`, \"{}\" must return its time in milliseconds as a float",
        kernel.entry));
  }
}

// A JIT compiles whatever a config asks for.
void RequireJitsSharedMemory(const std::vector<KernelInfo>& kernels, const Device& device) {
  for (const KernelInfo& kernel : kernels) {
    if (kernel.launch_facts.empty()) continue;
    const auto bytes = static_cast<std::uint64_t>(kernel.shared_bytes.value_or(0));
    if (const auto exceeded =
            FindExceededLimit(ResolvedLaunch{.shared_bytes = bytes}, device.limits)) {
      throw BeyondLimits(*exceeded);
    }
  }
}

void AddSearches(const FileSearches& searches, v1::NodeInputs& inputs) {
  for (const auto& [folders, names] : searches) {
    v1::FileSearch& search = *inputs.add_searches();
    search.mutable_folders()->Assign(folders.begin(), folders.end());
    for (const std::string& name : names) search.add_files()->set_name(name);
  }
}

}  // namespace

Compiler& Compiling::CompilerFor(const Device& device) {
  for (const auto& [known, compiler] : compilers_) {
    if (known == device) return *compiler;
  }
  // A compiler in this process would give its memory back after each kernel, and fault it in again.
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlockBytes);
  mallopt(M_TRIM_THRESHOLD, kFreeHeapKeptBytes);
  return *compilers_.emplace_back(device, OpenCompiler(device)).second;
}

void Compiling::Compile(const OpenJob& job, const Device& device, const worker::Compile& task,
                        worker::Reply& reply) {
  const std::vector<ResolvedConfig> resolved = ResolveForAll(job, device, task);
  CompileRequest request =
      RequestFor(resolved.front().build, task.reference() ? job.reference_folder : job.folder);
  std::set<std::pair<std::string, Geometry>> shapes;
  for (const ResolvedConfig& config : resolved) {
    if (FindExceededLimit(config, device.limits)) continue;
    for (const ResolvedStep& step : config.steps) {
      shapes.emplace(step.entry, Geometry{.grid = step.launch.grid, .block = step.launch.block});
    }
  }
  for (const auto& [entry, geometry] : shapes) request.shapes.push_back({entry, geometry});
  request.passes_structs = std::ranges::count(resolved.front().arguments, ValueForm::kStruct,
                                              &ResolvedArgument::form) > 0;
  request.arguments = ToStep(resolved.front().steps.front(), resolved.front().arguments).arguments;
  request.before_attempt = [this] { progress_.Enter(Stage::kCompiling); };

  Compiler& compiler = CompilerFor(device);
  const auto start = std::chrono::steady_clock::now();
  progress_.Enter(Stage::kCompiling);
  const Compilation built = compiler.Compile(request);
  progress_.Enter(Stage::kOwnWork);
  const Milliseconds spent = std::chrono::steady_clock::now() - start;

  AddSearches(built.searches, *reply.mutable_inputs());
  if (!built.ok) throw Failure(v1::TRIAL_STATUS_COMPILE_ERROR, built.log);
  reply.set_signature_checked(std::ranges::all_of(built.kernels, [](auto& kernel) {
    return kernel.parameters || !kernel.launch_facts.empty();
  }));
  RequireJitsSharedMemory(built.kernels, device);
  CheckSignatures(resolved.front(), built.kernels, device, reply);
  CheckSymbols(resolved.front(), built.symbol_bytes, reply);
  if (!task.reference() && job.plan.job().measure().timer() == v1::TIMER_RETURNED) {
    RequireReturnedTimes(built.kernels);
  }
  reply.set_artifact(built.artifact);

  v1::Measurement& measurement = *reply.mutable_measurement();
  measurement.set_status(v1::TRIAL_STATUS_OK);
  measurement.set_compile_ms(spent.count());
  measurement.set_output(CleanText(built.log, kWarningLimitBytes));
  const Metrics metrics = KernelMetrics(built.kernels);
  measurement.mutable_metrics()->insert(metrics.begin(), metrics.end());
}

}  // namespace tunefleet::agent
