#include "agent/executor/builder.h"

#include <algorithm>

#include "agent/command/program.h"
#include "agent/inputs/libraries.h"
#include "agent/inputs/program_inputs.h"
#include "agent/pocl/pocl.h"
#include "agent/turns/card_turn.h"
#include "core/identity/record_digest.h"
#include "core/language/language.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kBuildsKeptOfJob = 256;  // Most are needed only once.
constexpr std::chrono::milliseconds kCheckServesFor(100);

// Of a job's `environment`, only this bears on which files a kernel is made of.
constexpr char kLoaderPath[] = "LD_LIBRARY_PATH";

// Compiling also checks the arguments against the kernel's signature, so they are part of the key.
std::string CompileKey(const PreparedConfig& prepared) {
  const Device& device = *prepared.device;
  RecordDigest key;
  key.Add("release", TUNEFLEET_VERSION);  // An artifact's layout is the worker's own.
  key.Add("entry", "reply");
  key.AddEach("target", std::array{device.backend, device.name, device.toolkit, device.driver});
  key.Add("build", prepared.resolved.build.key);
  const auto& environment = prepared.resolved.environment;
  if (environment.contains(kLoaderPath)) key.Add("loader_path", environment.at(kLoaderPath));
  for (const ResolvedStep& step : prepared.resolved.steps) {
    key.Add("step", step.entry);
    for (const std::size_t index : step.arguments) {
      key.Add("argument", SignatureKey(prepared.resolved.arguments, index));
    }
    if (IsPocl(device.toolkit)) key.Add("shape", PoclShapeKey(step.launch.grid, step.launch.block));
  }
  return key.FinishHex();
}

// An option with a path can make a compiler read files that it does not list, such as profiles.
bool IsSelfContained(const ResolvedBuild& build) {
  return std::ranges::none_of(build.options, [](const std::string& option) {
    return option.find('/') != std::string::npos;
  });
}

}  // namespace

Builder::Builder(int cores, DeviceLock& cpu, CompileCache& cache, WorkerOptions options)
    : options_(std::move(options)),
      cache_(cache),
      pool_(cores, cpu, options_),
      digests_(options_.confinement) {}

// Builds are shared only within a job, so a compile error never outlives the job that met it.
void Builder::BuildKernels(PreparedLease& work, std::span<PreparedConfig* const> configs) {
  BuildEach(
      work, configs, work.session.KeyInJob("kernels", ""),
      [&](const PreparedConfig& config, Build& build) { CompileKernel(work, config, build); });
}

// A program runs in its folder, so two devices cannot share one.
void Builder::BuildPrograms(PreparedLease& work,
                            const std::map<std::string, std::string>& environment) {
  const Confinement& confinement = options_.confinement;
  const auto make = [&](const PreparedConfig& prepared, Build& build) {
    const auto build_afresh = [&](CompileWorker& /*unused*/) {
      const TempDir& folder = build.folder.emplace("program", work.session.job->staged().root);
      const auto start = InputDigests::Time::clock::now();
      const ResolvedConfig& resolved = prepared.resolved;
      v1::Measurement outcome = BuildProgram(resolved, work.session.plan().job().measure(),
                                             environment, confinement, folder.path(), work.stop);
      const ProgramCommands built{resolved.build.commands, resolved.environment, folder.path()};
      build.inputs = digests_.Describe(FindProgramInputs(built, confinement.environment), start);
      return outcome;
    };
    build.outcome = pool_.Run("", build_afresh, work.stop);
  };
  BuildEach(work, work.to_build, work.session.KeyOnDevice("programs", ""), make);
}

void Builder::BuildEach(PreparedLease& work, std::span<PreparedConfig* const> configs,
                        const JobCache::Key& prefix,
                        const std::function<void(const PreparedConfig&, Build&)>& make) {
  JobCache& kept = work.session.cache;
  std::vector<JobCache::Key> keys;
  std::map<JobCache::Key, std::vector<PreparedConfig*>> by_key;
  for (PreparedConfig* prepared : configs) {
    const JobCache::Key key{prefix.job, prefix.group, prefix.name + CompileKey(*prepared)};
    if (!by_key.contains(key)) keys.push_back(key);
    by_key[key].push_back(prepared);
  }
  std::erase_if(keys, [&](const JobCache::Key& key) {
    const auto build = std::static_pointer_cast<const Build>(kept.Find(key));
    if (!build) return false;
    if (!IsCurrent(*build, work)) {
      kept.Forget(key, build.get());
      return false;
    }
    for (PreparedConfig* prepared : by_key.at(key)) prepared->build = build;
    return true;
  });
  pool_.ForEach(keys.size(), [&](std::size_t index) {
    const std::vector<PreparedConfig*>& alike = by_key.at(keys[index]);
    const auto make_one = [&]() -> JobCache::Made {
      const auto build = std::make_shared<Build>();
      make(*alike.front(), *build);
      build->place = keys[index];
      build->keys = {Sha256Hex(build->inputs.SerializeAsString()),
                     SharedLibrariesKey(build->inputs)};
      if (!build->ok()) build->folder.reset();
      const bool keep = build->ok() || build->outcome.status() == v1::TRIAL_STATUS_COMPILE_ERROR ||
                        build->outcome.status() == v1::TRIAL_STATUS_LAUNCH_ERROR;
      return {build, build->Size(), keep, kBuildsKeptOfJob};
    };
    const auto build = kept.Get<const Build>(keys[index], make_one, work.stop);
    for (PreparedConfig* prepared : alike) prepared->build = build;
  });
}

bool Builder::IsCurrent(const Build& build, PreparedLease& work) {
  const Deadline now = std::chrono::steady_clock::now();
  {
    const MutexLock lock(mutex_);
    std::erase_if(checks_, [&](const auto& check) {
      const std::shared_ptr<const Deadline> end = check.second.lock();
      return !end || *end < now;
    });
    if (checks_.contains(build.keys.all)) return true;
  }
  if (!digests_.IsUnchanged(build.inputs)) return false;
  const MutexLock lock(mutex_);
  checks_[build.keys.all] =
      work.input_checks.emplace_back(std::make_shared<Deadline>(now + kCheckServesFor));
  return true;
}

void Builder::CompileKernel(const PreparedLease& work, const PreparedConfig& prepared,
                            Build& build) {
  const LocalJob& job = *work.session.job;
  const Device& device = *prepared.device;
  build.folder.emplace("build", job.staged().root);
  const std::string sharers =
      options_.confinement.isolation.is_on() ? job.staged().code_digest : "";
  const std::string key = CompileKey(prepared) + sharers;
  if (std::optional<CompileCache::Entry> cached = cache_.Load(key, build.artifact());
      cached && digests_.IsUnchanged(cached->inputs)) {
    build.outcome = std::move(cached->outcome);
    build.inputs = std::move(cached->inputs);
    return build.outcome.clear_compile_ms();
  }
  job.WriteSources(prepared.resolved.build, prepared.reference);
  const CompileTask task{.device = device,
                         .config = prepared.config,
                         .workloads = {prepared.workload},
                         .reference = prepared.reference,
                         .artifact = build.artifact()};
  const auto compile = [&](CompileWorker& worker) {
    const auto start = InputDigests::Time::clock::now();
    v1::Measurement outcome = worker.Compile(job.staged(), task, work.stop);
    FileSearches searches = SearchesIn(worker.searches());
    if (const auto& environment = prepared.resolved.environment;
        environment.contains(kLoaderPath)) {
      searches = WithVariable(searches, kLoaderPath, environment.at(kLoaderPath));
    }
    FollowLoaderSearches(searches, options_.confinement.environment);
    build.inputs = digests_.Describe(searches, start);
    return outcome;
  };
  // Else it would wait for the card on a core of the pool, and hold up all others.
  std::optional<CardTurn> without_programs;
  if (LanguageOfBackend(device.backend).compiles_in_context) {
    without_programs.emplace(options_.lock_dir, device, kProgramsLock, DeviceLock::Mode::kShared,
                             work.stop);
  }
  build.outcome = pool_.Run(job.staged().digest, compile, work.stop);
  if (build.ok() && IsSelfContained(prepared.resolved.build)) {
    cache_.Store(key, {build.outcome, build.inputs}, build.artifact());
  }
}

}  // namespace tunefleet::agent
