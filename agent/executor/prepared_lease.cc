#include "agent/executor/prepared_lease.h"

#include <set>

#include "agent/command/file_tree.h"
#include "agent/executor/input_digests.h"
#include "agent/inputs/tool_messages.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/values.h"

namespace tunefleet::agent {
namespace {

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

// CPUs of one model come with any amount of memory.
bool WouldFitMoreMemory(const PreparedConfig& prepared) {
  Values limits = prepared.device->limits;
  limits.erase("memory_bytes");
  limits.erase("max_buffer_bytes");
  return prepared.device->kind == DeviceKind::kCpu && !FindExceededLimit(prepared.resolved, limits);
}

}  // namespace

Footprint Build::Size() const {
  return {.disk_bytes = folder ? BytesUnder(folder->path()) : 0,
          .memory_bytes = inputs.SpaceUsedLong() + outcome.SpaceUsedLong()};
}

bool PreparedConfig::Resolve(const Plan& plan) {
  std::optional<std::string> refusal;
  bool is_beyond_limits = false;
  try {
    resolved = reference ? plan.ResolveReference(config, workload, device->limits)
                         : plan.Resolve(config, workload, device->limits);
    refusal = FindExceededLimit(resolved, device->limits);
    is_beyond_limits = refusal.has_value();
  } catch (const Error& error) {
    refusal = (error.field().empty() ? "" : error.field() + ": ") + error.what();
  }
  if (!refusal) return true;
  const auto refused = std::make_shared<Build>();
  refused->outcome = Failed(v1::TRIAL_STATUS_LAUNCH_ERROR, *refusal);
  refused->outcome.set_beyond_limits(is_beyond_limits);
  if (is_beyond_limits && WouldFitMoreMemory(*this)) {
    refused->outcome.set_node_fault(v1::NODE_FAULT_LACK);
  }
  build = refused;
  return false;
}

std::optional<v1::Measurement> WorkloadConfigs::FindObstacle(std::size_t index) const {
  const PreparedConfig& first = baseline ? *baseline : contenders.front();
  if (baseline_has_run && first.build && !first.build->ok()) {
    return BaselineFailure(first.config, first.build->outcome,
                           WouldFailAgain(first.build->outcome));
  }
  const Build& own = *contenders[index].build;
  if (!own.ok()) return own.outcome;
  if (!reference || reference->build->ok()) return std::nullopt;
  const v1::Measurement& cause = reference->build->outcome;
  v1::Measurement failure = Failed(cause.status(), "the reference failed: " + cause.message());
  failure.set_blameless(true);
  if (WouldFailAgain(cause)) failure.set_node_fault(v1::NODE_FAULT_UNFIT);
  return failure;
}

std::vector<const PreparedConfig*> WorkloadConfigs::Runnable() const {
  std::vector<const PreparedConfig*> runnable;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    if (!FindObstacle(i)) runnable.push_back(&contenders[i]);
  }
  return runnable;
}

PreparedLease::PreparedLease(const v1::Lease& given, const Session& opened,
                             const std::vector<Device>& devices, bool allow_cpu,
                             std::stop_token token)
    : lease(given), session(opened), stop(std::move(token)), workloads(given.workloads_size()) {
  const Plan& plan = session.plan();
  for (int index = 0; index < lease.workloads_size(); ++index) {
    const auto prepare = [&](const v1::Config& config) {
      return PreparedConfig{FromProto(config.values()), FromProto(lease.workloads(index).values()),
                            &session.device};
    };
    WorkloadConfigs& needed = workloads[index];
    needed.baseline_has_run = lease.has_baseline() || lease.has_final();
    if (lease.has_trial()) {
      needed.contenders.push_back(prepare(lease.trial().config()));
      if (lease.has_baseline()) needed.baseline = prepare(lease.baseline().config());
    }
    for (const v1::Config& config : lease.final().contenders()) {
      needed.contenders.push_back(prepare(config));
    }
    if (needed.contenders.empty()) throw BadInput("the lease holds no work that this agent knows");
    if (const v1::Verify& verify = plan.job().verify();
        verify.has_reference() && !verify.disabled()) {
      needed.reference = needed.baseline.value_or(needed.contenders.front());
      needed.reference->device =
          DeviceForReference(verify.reference().kernel(), session.device, devices, allow_cpu);
      needed.reference->reference = true;
    }
    const std::size_t before = to_build.size();
    for (PreparedConfig& contender : needed.contenders) {
      if (contender.Resolve(plan)) to_build.push_back(&contender);
    }
    if (to_build.size() == before) continue;  // Nothing can be launched, so nothing is compiled.
    for (std::optional<PreparedConfig>* other : {&needed.baseline, &needed.reference}) {
      if (*other && (*other)->Resolve(plan)) to_build.push_back(&**other);
    }
  }
}

void PreparedLease::DescribeNodesPart(const Confinement& confinement, v1::Report& report) const {
  bool lacks = false;
  bool misses_file = false;
  bool fails_to_compile = false;
  for (v1::Outcome& outcome : *report.mutable_outcomes()) {
    for (v1::Measurement& measurement : *outcome.mutable_measurements()) {
      if (IsOk(measurement)) continue;
      const bool misses = ReportsMissingFile(measurement.message());
      if (measurement.status() == v1::TRIAL_STATUS_COMPILE_ERROR && !lease.has_baseline()) {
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
  std::set<std::string_view> seen;
  std::vector<const v1::NodeInputs*> parts;
  for (const PreparedConfig* built : to_build) {
    if (seen.insert(built->build->keys.all).second) parts.push_back(&built->build->inputs);
  }
  for (const auto& [command, inputs] : run_inputs) parts.push_back(&inputs);
  v1::NodeInputs& inputs = *report.mutable_inputs() = UniteInputs(parts);
  // Any compile error may be for lack of a newer header or library.
  inputs.set_lacking(lacks || (fails_to_compile && !inputs.searches().empty()));
  if (!lacks) return;
  inputs.set_memory_limit_bytes(confinement.memory_bytes);
  // There is no telling where a build tool or a script would have found it.
  if (misses_file && !run_inputs.empty()) AddUnknownInput(inputs);
}

bool WouldFailAgain(const v1::Measurement& failure) {
  return failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR &&
         failure.status() != v1::TRIAL_STATUS_TIMEOUT;
}

}  // namespace tunefleet::agent
