#include "agent/executor/prepared_lease.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "agent/inputs/tool_messages.h"
#include "core/base/text.h"
#include "core/identity/sha256.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMaxFailureBytes = 8192;

// The leased device if it can, else the same one under another toolkit, else any.
const Device* DeviceForReference(const v1::Kernel& reference, const Device& leased,
                                 const std::vector<Device>& devices, bool allow_cpu) {
  const auto can_run = [&](const Device& device) {
    return CanCompile(device, reference.language(), reference.compiler()) &&
           (device.kind == DeviceKind::kGpu || allow_cpu);
  };
  if (can_run(leased)) return &leased;
  const Device* chosen = nullptr;
  for (const Device& device : devices) {
    if (!can_run(device)) continue;
    if (device.uuid == leased.uuid) return &device;
    if (chosen == nullptr) chosen = &device;
  }
  if (chosen != nullptr) return chosen;
  throw Error(Error::Code::kFailedPrecondition,
              "this node has no device for the reference, which is in " + reference.language());
}

WorkloadConfigs ConfigsFor(const v1::Lease& lease, const v1::Job& job, const Values& workload,
                           const Device& device, const std::vector<Device>& devices,
                           bool allow_cpu) {
  const auto prepared = [&](const v1::Config& config) {
    return PreparedConfig{
        .config = FromProto(config.values()), .workload = workload, .device = &device};
  };
  WorkloadConfigs needed;
  needed.baseline_has_run = lease.has_baseline() || lease.has_final();
  if (lease.has_trial()) {
    needed.contenders.push_back(prepared(lease.trial().config()));
    if (lease.has_baseline()) needed.baseline = prepared(lease.baseline().config());
  }
  for (const v1::Config& config : lease.final().contenders()) {
    needed.contenders.push_back(prepared(config));
  }
  if (needed.contenders.empty()) throw BadInput("the lease holds no work that this agent knows");
  if (job.verify().has_reference() && !job.verify().disabled()) {
    needed.reference = needed.baseline.value_or(needed.contenders.front());
    needed.reference->device =
        DeviceForReference(job.verify().reference().kernel(), device, devices, allow_cpu);
    needed.reference->reference = true;
  }
  return needed;
}

// Nothing is compiled for a workload on which no contender can be launched.
void ResolveConfigs(const LocalJob& job, WorkloadConfigs& needed,
                    std::vector<PreparedConfig*>& to_build) {
  const std::size_t before = to_build.size();
  for (PreparedConfig& contender : needed.contenders) {
    if (Builder::Resolve(job, contender)) to_build.push_back(&contender);
  }
  if (to_build.size() == before) return;
  for (std::optional<PreparedConfig>* other : {&needed.baseline, &needed.reference}) {
    if (*other && Builder::Resolve(job, **other)) to_build.push_back(&**other);
  }
}

v1::NodeInputs InputsOf(const std::vector<PreparedConfig*>& built, Builder& builder) {
  std::set<std::string> builds;
  std::map<CommandLine, v1::NodeInputs> of_runs;
  std::vector<const v1::NodeInputs*> parts;
  for (PreparedConfig* prepared : built) {
    if (builds.insert(prepared->build->keys.all).second) parts.push_back(&prepared->build->inputs);
    if (prepared->resolved.run.empty()) continue;
    const auto [run, is_new] = of_runs.try_emplace(prepared->resolved.run);
    if (is_new) parts.push_back(&(run->second = builder.InputsOfRun(prepared->resolved)));
    prepared->run_inputs_key = Sha256Hex(run->second.SerializeAsString());
  }
  return UniteInputs(parts);
}

// A compiler that was killed or was too slow may do better the next time.
bool WouldFailAgain(const v1::Measurement& failure) {
  return failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR &&
         failure.status() != v1::TRIAL_STATUS_TIMEOUT;
}

}  // namespace

PreparedLease Prepare(const v1::Lease& lease, const LocalJob& job, const Device& device,
                      bool allow_cpu, Builder& builder, const std::stop_token& stop) {
  std::vector<WorkloadConfigs> workloads;
  for (const v1::Workload& workload : lease.workloads()) {
    workloads.push_back(ConfigsFor(lease, job.plan().job(), FromProto(workload.values()), device,
                                   builder.devices(), allow_cpu));
  }
  std::vector<PreparedConfig*> to_build;
  for (WorkloadConfigs& needed : workloads) ResolveConfigs(job, needed, to_build);
  builder.BuildAll(job, to_build, stop);
  v1::NodeInputs inputs = InputsOf(to_build, builder);
  return {lease, job, std::move(workloads), stop, std::move(inputs)};
}

std::optional<v1::Measurement> FindObstacle(const WorkloadConfigs& needed, std::size_t index) {
  const PreparedConfig& baseline = needed.baseline ? *needed.baseline : needed.contenders.front();
  if (needed.baseline_has_run && baseline.build && !baseline.build->ok()) {
    return BaselineFailure(baseline.config, baseline.build->outcome);
  }
  const Build& own = *needed.contenders[index].build;
  if (!own.ok()) return own.outcome;
  if (!needed.reference || needed.reference->build->ok()) return std::nullopt;
  const v1::Measurement& cause = needed.reference->build->outcome;
  v1::Measurement failure = FailedTrial(cause.status(), "the reference failed: " + cause.message());
  failure.set_blameless(true);
  if (WouldFailAgain(cause)) failure.set_node_fault(v1::NODE_FAULT_UNFIT);
  return failure;
}

void DescribeNodesPart(const PreparedLease& work, const Confinement& confinement,
                       v1::Report& report) {
  bool lacks = false;
  bool misses_file = false;
  bool fails_to_compile = false;
  for (v1::Outcome& outcome : *report.mutable_outcomes()) {
    for (v1::Measurement& measurement : *outcome.mutable_measurements()) {
      if (measurement.status() == v1::TRIAL_STATUS_OK) continue;
      const bool misses = ReportsMissingFile(measurement.message());
      if (measurement.status() == v1::TRIAL_STATUS_COMPILE_ERROR && !work.lease.has_baseline()) {
        lacks = lacks || measurement.node_fault() == v1::NODE_FAULT_LACK;
        measurement.set_node_fault(v1::NODE_FAULT_UNFIT);
      } else if (misses && measurement.node_fault() != v1::NODE_FAULT_UNFIT) {
        measurement.set_node_fault(v1::NODE_FAULT_LACK);
      }
      misses_file = misses_file || misses;
      fails_to_compile = fails_to_compile || measurement.status() == v1::TRIAL_STATUS_COMPILE_ERROR;
      lacks = lacks || misses || measurement.node_fault() == v1::NODE_FAULT_LACK;
    }
  }
  v1::NodeInputs& inputs = *report.mutable_inputs() = work.inputs;
  // Any compile error may be for lack of a newer header or library.
  inputs.set_lacking(lacks || (fails_to_compile && !inputs.searches().empty()));
  if (!lacks) return;
  inputs.set_memory_limit_bytes(confinement.memory_bytes);
  // There is no telling where a build tool or a script would have found it.
  if (misses_file && work.job.plan().job().has_command()) AddUnknownInput(inputs);
}

v1::Measurement FailedTrial(v1::TrialStatus status, std::string_view message) {
  v1::Measurement failure;
  failure.set_status(status);
  failure.set_message(CleanText(message, kMaxFailureBytes));
  return failure;
}

v1::Measurement BaselineFailure(const Values& baseline, const v1::Measurement& failure) {
  v1::Measurement trial =
      FailedTrial(v1::TRIAL_STATUS_MACHINE_ERROR,
                  fmt::format("the baseline ({}) failed on this device ({}): {}", ToText(baseline),
                              ToWord(failure.status()), failure.message()));
  if (WouldFailAgain(failure)) trial.set_node_fault(v1::NODE_FAULT_UNFIT);
  return trial;
}

}  // namespace tunefleet::agent
