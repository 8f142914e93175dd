#include "agent/pipeline/builder.h"

#include <algorithm>

#include "agent/command/file_tree.h"
#include "agent/command/program.h"
#include "agent/pipeline/assignment.h"
#include "core/identity/record_digest.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kBuildsKept = 256;
constexpr std::uint64_t kBuildBytesKept = std::uint64_t{2} << 30;

// PoCL compiles again for each block, and for grids of fewer threads than this in every dimension.
constexpr std::uint64_t kPoclSmallGrid = 65535;

void AddPoclShape(const ResolvedLaunch& launch, RecordDigest& key) {
  key.AddEach("block", launch.block);
  bool small = true;
  for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) {
    small = small && launch.block[axis] * launch.grid[axis] < kPoclSmallGrid;
  }
  key.Add("small_grid", static_cast<int>(small));
}

// Compiling also checks the arguments against the kernel's signature, so they are part of the key.
std::string CompileKey(const Variant& variant) {
  const Device& device = *variant.device;
  RecordDigest key;
  key.Add("release", TUNEFLEET_VERSION);  // An artifact's layout is the worker's own.
  key.AddEach("target", std::array{device.backend, device.name, device.toolkit, device.driver});
  key.Add("build", variant.resolved.build.key);
  for (const ResolvedStep& step : variant.resolved.steps) {
    key.Add("step", step.entry);
    for (const std::size_t index : step.arguments) {
      const ResolvedArgument& argument = variant.resolved.arguments[index];
      key.AddEach("argument", std::array<int, 3>{static_cast<int>(argument.type), argument.memory,
                                                 static_cast<int>(argument.is_scalar())});
    }
    if (device.backend == "opencl" && device.kind == DeviceKind::kCpu) {
      AddPoclShape(step.launch, key);
    }
  }
  return key.FinishHex();
}

// Builds are shared within a job, so a compile error never outlives the job that met it. A program
// runs in its folder, so two devices cannot share one.
std::string SharingKey(const LocalJob& job, const Variant& variant) {
  const std::string device = job.plan().job().has_command() ? variant.device->uuid : "";
  return job.staged().digest + CompileKey(variant) + device;
}

// A path in an option or a library may lead to a file of the node's, which no key covers.
bool IsSelfContained(const ResolvedBuild& build) {
  const auto has_path = [](const std::string& text) { return text.find('/') != std::string::npos; };
  return std::ranges::none_of(build.options, has_path) &&
         std::ranges::none_of(build.libraries, has_path);
}

SharedWork<Build>::Made Conclude(const std::shared_ptr<Build>& build) {
  if (build->ok()) return {build, BytesUnder(build->folder->path())};
  build->folder.reset();
  return {.result = build, .keep = build->outcome.status() == v1::TRIAL_STATUS_COMPILE_ERROR};
}

}  // namespace

Builder::Builder(CompilePool& pool, CompileCache& cache, const std::vector<Device>& devices,
                 const Confinement& confinement, std::filesystem::path scratch)
    : pool_(pool),
      cache_(cache),
      devices_(devices),
      confinement_(confinement),
      scratch_(std::move(scratch)),
      builds_(kBuildsKept, kBuildBytesKept) {}

bool Builder::Resolve(const LocalJob& job, Variant& variant) {
  const Values& limits = variant.device->limits;
  std::optional<std::string> refusal;
  try {
    variant.resolved = variant.reference
                           ? job.plan().ResolveReference(variant.config, variant.workload, limits)
                           : job.plan().Resolve(variant.config, variant.workload, limits);
    refusal = FindExceededLimit(variant.resolved, limits);
  } catch (const Error& error) {
    refusal = (error.field().empty() ? "" : error.field() + ": ") + error.what();
  }
  if (!refusal) return true;
  const auto build = std::make_shared<Build>();
  build->outcome = FailedTrial(v1::TRIAL_STATUS_LAUNCH_ERROR, *refusal);
  variant.build = build;
  return false;
}

void Builder::BuildAll(const LocalJob& job, std::span<Variant* const> variants,
                       const std::stop_token& stop) {
  std::vector<std::string> keys;
  std::map<std::string, std::vector<Variant*>> missing;
  for (Variant* variant : variants) {
    if (variant->build) continue;
    const std::string key = SharingKey(job, *variant);
    variant->build = builds_.Find(key);
    if (variant->build) continue;
    if (!missing.contains(key)) keys.push_back(key);
    missing[key].push_back(variant);
  }
  pool_.ForEach(keys.size(), [&](std::size_t index) {
    const std::vector<Variant*>& alike = missing.at(keys[index]);
    const auto make = [&] {
      return job.plan().job().has_command() ? BuildCommand(job, *alike.front(), stop)
                                            : CompileKernel(job, *alike.front(), stop);
    };
    const std::shared_ptr<const Build> build = builds_.Get(keys[index], make, stop);
    for (Variant* variant : alike) variant->build = build;
  });
}

Builder::Made Builder::CompileKernel(const LocalJob& job, const Variant& variant,
                                     const std::stop_token& stop) {
  const auto build = std::make_shared<Build>();
  build->folder.emplace("kernel", scratch_);
  const std::string key = CompileKey(variant);
  if (std::optional<v1::Measurement> cached = cache_.Load(key, build->artifact())) {
    build->outcome = std::move(*cached);
    build->outcome.clear_compile_ms();
    return Conclude(build);
  }
  job.WriteSources(variant.resolved.build, variant.reference);
  const CompileTask task{.device = *variant.device,
                         .config = variant.config,
                         .workloads = {variant.workload},
                         .reference = variant.reference,
                         .artifact = build->artifact()};
  build->outcome = pool_.Run(
      [&](CompileWorker& worker) { return worker.Compile(job.staged(), task, stop); }, stop);
  if (build->ok() && IsSelfContained(variant.resolved.build)) {
    cache_.Store(key, build->outcome, build->artifact());
  }
  return Conclude(build);
}

Builder::Made Builder::BuildCommand(const LocalJob& job, const Variant& variant,
                                    const std::stop_token& stop) {
  const auto build = std::make_shared<Build>();
  const auto build_afresh = [&](CompileWorker& /*unused*/) {
    const TempDir& folder = build->folder.emplace("program", scratch_);
    return BuildProgram(variant.resolved, job.plan().job().measure(),
                        DeviceEnvironment(*variant.device, devices_), confinement_, folder.path(),
                        stop);
  };
  build->outcome = pool_.Run(build_afresh, stop);
  return Conclude(build);
}

}  // namespace tunefleet::agent
