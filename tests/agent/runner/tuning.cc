#include "tests/agent/runner/tuning.h"

#include <fmt/core.h>

#include <stdexcept>

#include "agent/runner/device_listing.h"
#include "agent/runner/neighbours.h"
#include "client/formats/job_file.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

Device FirstDeviceFor(const v1::Kernel& kernel, const WorkerOptions& options) {
  static std::map<decltype(options.environment), std::map<std::string, Discovery>> listings;
  std::map<std::string, Discovery>& known = listings[options.environment];  // By language.
  const std::string& language = kernel.language();
  if (!known.contains(language)) known[language] = ListDevices(options, {.language = language});
  for (const Device& device : known[language].devices) {
    // The planted faults are those of a CPU, and could take a real card down.
    const bool fits =
        device.name.find(" Double") != std::string::npos || device.kind == DeviceKind::kCpu;
    if (fits && CanCompile(device, language, kernel.compiler())) return device;
  }
  throw std::runtime_error("no device here runs " + language);
}

void WriteTree(const FileTree& files, const std::filesystem::path& folder) {
  for (const auto& [name, file] : files) {
    std::filesystem::create_directories((folder / name).parent_path());
    WriteFile(folder / name, file.content);
  }
}

}  // namespace

Tuning::Tuning(const std::filesystem::path& job_file, const WorkerOptions& options) {
  Open(job_file, options);
}

Tuning::Tuning(const JobFiles& files, const WorkerOptions& options) {
  for (const auto& [name, text] : files) WriteFile(folder_.path() / name, text);
  Open(folder_.path() / "job.yaml", options);
}

void Tuning::Open(const std::filesystem::path& job_file, WorkerOptions options) {
  const client::JobFile file = client::ReadJobFile(job_file);
  plan_.emplace(file.job);
  staged_ = {.digest = folder_.path(),
             .plan = std::make_shared<const Plan>(file.job),

             .folder = folder_.path() / "kernel",
             .reference_folder = folder_.path() / "reference",
             .outputs_folder = folder_.path()};
  for (const auto& [digest, path] : file.blobs) staged_.blobs[digest] = absolute(path);
  if (options.scratch.empty()) options.scratch = folder_.path();
  options.pocl_cache = folder_.path() / "pocl";
  device_ = FirstDeviceFor(file.job.kernel(), options);
  if (file.job.verify().has_reference()) {
    reference_ = {FirstDeviceFor(file.job.verify().reference().kernel(), options),
                  folder_.path() / "reference.artifact"};
  }
  workload_ = plan_->groups().front().workloads.front();
  compiler_.emplace(options);
  timer_.emplace(options, device_);
}

std::optional<v1::Measurement> Tuning::Compile(const Values& config, bool reference) {
  const std::string key = reference ? "reference" : ToJsonText(config) + ToJsonText(workload_);
  if (artifacts_.contains(key)) return std::nullopt;
  const Device& device = reference ? reference_->device : device_;
  const ResolvedConfig resolved = reference
                                      ? plan_->ResolveReference(config, workload_, device.limits)
                                      : plan_->Resolve(config, workload_, device.limits);
  WriteTree(*resolved.build.files, reference ? staged_.reference_folder : staged_.folder);
  const std::filesystem::path artifact =
      reference ? reference_->artifact : folder_.path() / std::to_string(artifacts_.size());
  v1::Measurement outcome =
      compiler_->Compile(staged_, {device, config, {workload_}, reference, artifact});
  if (outcome.status() != v1::TRIAL_STATUS_OK) return outcome;
  artifacts_[key] = artifact;
  return std::nullopt;
}

v1::Measurement Tuning::Try(const Values& config, std::optional<double> leader_ms,
                            const std::stop_token& stop) {
  if (auto failure = Compile(config, /*reference=*/false)) return *failure;
  if (auto failure = reference_ ? Compile(config, /*reference=*/true) : std::nullopt) {
    return *failure;
  }
  const CompiledConfig candidate{config, artifacts_.at(ToJsonText(config) + ToJsonText(workload_))};
  v1::Measurement measurement =
      timer_->Measure(staged_,
                      {.workload = workload_,
                       .candidate = candidate,
                       .baseline = baseline_,
                       .reference = reference_,
                       .leader_ms = leader_ms},
                      RecordOf(baseline_ ? baseline_->config : config), stop);
  if (!baseline_ && measurement.status() == v1::TRIAL_STATUS_OK) baseline_ = candidate;
  return measurement;
}

std::vector<v1::Measurement> Tuning::Final(const std::vector<Values>& configs,
                                           std::chrono::nanoseconds max_time) {
  FinalTask task{
      .workload = workload_, .contenders = {}, .reference = reference_, .max_time = max_time};
  for (const Values& config : configs) {
    if (auto failure = Compile(config, /*reference=*/false)) {
      throw std::runtime_error(failure->message());
    }
    task.contenders.push_back({config, artifacts_.at(ToJsonText(config) + ToJsonText(workload_))});
  }
  if (auto failure = reference_ ? Compile(configs.front(), /*reference=*/true) : std::nullopt) {
    throw std::runtime_error(failure->message());
  }
  for (const Neighbour& found : NeighboursOf(*plan_, configs, workload_, device_.limits)) {
    NeighbourTask& neighbour = task.neighbours.emplace_back(
        NeighbourTask{found.workload, found.small, found.resizes, {}, reference_});
    for (const std::size_t index : found.contenders)
      neighbour.contenders[index] = task.contenders[index];
  }
  return timer_->HoldFinal(staged_, task, RecordOf(configs.front()));
}

JobFiles HostJob(std::string_view source, std::string_view rest) {
  std::string text = "#define _GNU_SOURCE\n";
  for (const char* header :
       {"fenv", "math", "signal", "stdint", "stdio", "stdlib", "string", "unistd"}) {
    text += fmt::format("#include <{}.h>\n", header);
  }
  return {{"run.c", text.append(source)},
          {"job.yaml", fmt::format("kernel: {{file: run.c, entry: run, options: [-O1]}}\n"
                                   "parameters: {{v: range(100)}}\n{}",
                                   rest)}};
}

}  // namespace tunefleet::agent
