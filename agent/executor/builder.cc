#include "agent/executor/builder.h"

#include <algorithm>

#include "agent/command/device_environment.h"
#include "agent/command/file_tree.h"
#include "agent/command/program.h"
#include "agent/executor/prepared_lease.h"
#include "agent/inputs/libraries.h"
#include "agent/inputs/program_inputs.h"
#include "agent/pocl/pocl.h"
#include "core/identity/record_digest.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kBuildsKept = 256;
constexpr std::uint64_t kBuildBytesKept = std::uint64_t{2} << 30;

// Of a job's `environment`, only this bears on which files a kernel is made of.
constexpr char kLoaderPath[] = "LD_LIBRARY_PATH";

// Compiling also checks the arguments against the kernel's signature, so they are part of the key.
std::string CompileKey(const PreparedConfig& prepared) {
  const Device& device = *prepared.device;
  RecordDigest key;
  key.Add("release", TUNEFLEET_VERSION);  // An artifact's layout is the worker's own.
  key.Add("entry", "with inputs");
  key.AddEach("target", std::array{device.backend, device.name, device.toolkit, device.driver});
  key.Add("build", prepared.resolved.build.key);
  const auto& environment = prepared.resolved.environment;
  if (environment.contains(kLoaderPath)) key.Add("loader_path", environment.at(kLoaderPath));
  for (const ResolvedStep& step : prepared.resolved.steps) {
    key.Add("step", step.entry);
    for (const std::size_t index : step.arguments) {
      const ResolvedArgument& argument = prepared.resolved.arguments[index];
      key.AddEach("argument", std::array<int, 3>{static_cast<int>(argument.type), argument.memory,
                                                 static_cast<int>(argument.is_scalar())});
    }
    if (IsPocl(device.toolkit)) key.Add("shape", PoclShapeKey(step.launch.grid, step.launch.block));
  }
  return key.FinishHex();
}

// Builds are shared within a job, so a compile error never outlives the job that met it. A program
// runs in its folder, so two devices cannot share one.
std::string SharingKey(const LocalJob& job, const PreparedConfig& prepared) {
  const std::string device = job.plan().job().has_command() ? prepared.device->uuid : "";
  return job.staged().digest + CompileKey(prepared) + device;
}

// An option with a path can make a compiler read files that it does not list, such as profiles.
bool IsSelfContained(const ResolvedBuild& build) {
  return std::ranges::none_of(build.options, [](const std::string& option) {
    return option.find('/') != std::string::npos;
  });
}

SharedWork<Build>::Made Conclude(const std::shared_ptr<Build>& build) {
  build->keys = {Sha256Hex(build->inputs.SerializeAsString()), SharedLibrariesKey(build->inputs)};
  if (build->ok()) return {build, BytesUnder(build->folder->path())};
  build->folder.reset();
  return {.result = build, .keep = build->outcome.status() == v1::TRIAL_STATUS_COMPILE_ERROR};
}

// CPUs of one model come with any amount of memory.
bool WouldFitMoreMemory(const PreparedConfig& prepared) {
  Values limits = prepared.device->limits;
  limits.erase("memory_bytes");
  limits.erase("max_buffer_bytes");
  return prepared.device->kind == DeviceKind::kCpu && !FindExceededLimit(prepared.resolved, limits);
}

}  // namespace

Builder::Builder(CompilePool& pool, CompileCache& cache, const std::vector<Device>& devices,
                 const Confinement& confinement, std::filesystem::path scratch)
    : pool_(pool),
      cache_(cache),
      devices_(devices),
      confinement_(confinement),
      scratch_(std::move(scratch)),
      digests_(confinement),
      builds_(kBuildsKept, kBuildBytesKept) {}

bool Builder::Resolve(const LocalJob& job, PreparedConfig& prepared) {
  const Values& limits = prepared.device->limits;
  std::optional<std::string> refusal;
  bool lacks_memory = false;
  try {
    prepared.resolved =
        prepared.reference ? job.plan().ResolveReference(prepared.config, prepared.workload, limits)
                           : job.plan().Resolve(prepared.config, prepared.workload, limits);
    refusal = FindExceededLimit(prepared.resolved, limits);
    lacks_memory = refusal && WouldFitMoreMemory(prepared);
  } catch (const Error& error) {
    refusal = (error.field().empty() ? "" : error.field() + ": ") + error.what();
  }
  if (!refusal) return true;
  const auto build = std::make_shared<Build>();
  build->outcome = FailedTrial(v1::TRIAL_STATUS_LAUNCH_ERROR, *refusal);
  if (lacks_memory) build->outcome.set_node_fault(v1::NODE_FAULT_LACK);
  prepared.build = build;
  return false;
}

void Builder::BuildAll(const LocalJob& job, std::span<PreparedConfig* const> all_prepared,
                       const std::stop_token& stop) {
  std::vector<std::string> keys;
  std::map<std::string, std::vector<PreparedConfig*>> by_key;
  for (PreparedConfig* prepared : all_prepared) {
    if (prepared->build) continue;
    const std::string key = SharingKey(job, *prepared);
    if (!by_key.contains(key)) keys.push_back(key);
    by_key[key].push_back(prepared);
  }
  std::erase_if(keys, [&](const std::string& key) {
    const std::shared_ptr<const Build> kept = builds_.Find(key);
    if (!kept) return false;
    if (!digests_.IsUnchanged(kept->inputs)) {
      builds_.Forget(key, kept);
      return false;
    }
    for (PreparedConfig* prepared : by_key.at(key)) prepared->build = kept;
    return true;
  });
  pool_.ForEach(keys.size(), [&](std::size_t index) {
    const std::vector<PreparedConfig*>& alike = by_key.at(keys[index]);
    const auto make = [&] {
      return job.plan().job().has_command() ? BuildCommand(job, *alike.front(), stop)
                                            : CompileKernel(job, *alike.front(), stop);
    };
    const std::shared_ptr<const Build> build = builds_.Get(keys[index], make, stop);
    for (PreparedConfig* prepared : alike) prepared->build = build;
  });
}

v1::NodeInputs Builder::InputsOfRun(const ResolvedConfig& resolved) {
  const ProgramCommands run{{resolved.run}, resolved.environment};
  return digests_.Describe(FindProgramInputs(run, confinement_.environment),
                           InputDigests::Time::clock::now());
}

Builder::Made Builder::CompileKernel(const LocalJob& job, const PreparedConfig& prepared,
                                     const std::stop_token& stop) {
  const auto build = std::make_shared<Build>();
  build->folder.emplace("build", job.staged().root);
  const std::string sharers = confinement_.isolation.is_on() ? job.staged().code_digest : "";
  const std::string key = CompileKey(prepared) + sharers;
  if (std::optional<CompileCache::Entry> cached = cache_.Load(key, build->artifact());
      cached && digests_.IsUnchanged(cached->inputs)) {
    build->outcome = std::move(cached->outcome);
    build->inputs = std::move(cached->inputs);
    build->outcome.clear_compile_ms();
    return Conclude(build);
  }
  job.WriteSources(prepared.resolved.build, prepared.reference);
  const CompileTask task{.device = *prepared.device,
                         .config = prepared.config,
                         .workloads = {prepared.workload},
                         .reference = prepared.reference,
                         .artifact = build->artifact()};
  const auto compile = [&](CompileWorker& worker) {
    const auto start = InputDigests::Time::clock::now();
    v1::Measurement outcome = worker.Compile(job.staged(), task, stop);
    FileSearches searches = SearchesIn(worker.searches());
    if (const auto& environment = prepared.resolved.environment;
        environment.contains(kLoaderPath)) {
      searches = WithVariable(searches, kLoaderPath, environment.at(kLoaderPath));
    }
    FollowLoaderSearches(searches, confinement_.environment);
    build->inputs = digests_.Describe(searches, start);
    return outcome;
  };
  build->outcome = pool_.Run(compile, stop);
  if (build->ok() && IsSelfContained(prepared.resolved.build)) {
    cache_.Store(key, {build->outcome, build->inputs}, build->artifact());
  }
  return Conclude(build);
}

Builder::Made Builder::BuildCommand(const LocalJob& job, const PreparedConfig& prepared,
                                    const std::stop_token& stop) {
  const auto build = std::make_shared<Build>();
  const auto build_afresh = [&](CompileWorker& /*unused*/) {
    const TempDir& folder = build->folder.emplace("program", scratch_);
    const auto start = InputDigests::Time::clock::now();
    const ResolvedConfig& resolved = prepared.resolved;
    v1::Measurement outcome =
        BuildProgram(resolved, job.plan().job().measure(),
                     DeviceEnvironment(*prepared.device, devices_, confinement_), confinement_,
                     folder.path(), stop);
    const ProgramCommands built{resolved.build.commands, resolved.environment, folder.path()};
    build->inputs = digests_.Describe(FindProgramInputs(built, confinement_.environment), start);
    return outcome;
  };
  build->outcome = pool_.Run(build_afresh, stop);
  return Conclude(build);
}

}  // namespace tunefleet::agent
