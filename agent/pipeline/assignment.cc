#include "agent/pipeline/assignment.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMaxFailureBytes = 8192;

// The leased device if it can, else the same one under another toolkit, else any.
const Device* DeviceForReference(const v1::Kernel& reference, const Device& leased,
                                 const Workshop& workshop) {
  const auto can_run = [&](const Device& device) {
    return CanCompile(device, reference.language(), reference.compiler()) &&
           (device.kind == DeviceKind::kGpu || workshop.options.allow.contains("cpu"));
  };
  if (can_run(leased)) return &leased;
  const Device* chosen = nullptr;
  for (const Device& device : workshop.devices) {
    if (!can_run(device)) continue;
    if (device.uuid == leased.uuid) return &device;
    if (chosen == nullptr) chosen = &device;
  }
  if (chosen != nullptr) return chosen;
  throw Error(Error::Code::kFailedPrecondition,
              "this node has no device for the reference, which is in " + reference.language());
}

Lineup LineUp(const v1::Lease& lease, const v1::Job& job, const Values& workload,
              const Device& device, const Workshop& workshop) {
  const auto variant = [&](const v1::Config& config) {
    return Variant{.config = FromProto(config.values()), .workload = workload, .device = &device};
  };
  Lineup lineup;
  if (lease.has_trial()) {
    lineup.contenders.push_back(variant(lease.trial().config()));
    if (lease.has_baseline()) lineup.baseline = variant(lease.baseline().config());
  }
  for (const v1::Config& config : lease.final().contenders()) {
    lineup.contenders.push_back(variant(config));
  }
  if (lineup.contenders.empty()) throw BadInput("the lease holds no work that this agent knows");
  if (job.verify().has_reference() && !job.verify().disabled()) {
    lineup.reference = lineup.baseline.value_or(lineup.contenders.front());
    lineup.reference->device =
        DeviceForReference(job.verify().reference().kernel(), device, workshop);
    lineup.reference->reference = true;
  }
  return lineup;
}

// Nothing is compiled for a workload on which no contender can be launched.
void ResolveLineup(const LocalJob& job, Lineup& lineup, std::vector<Variant*>& to_build) {
  const std::size_t before = to_build.size();
  for (Variant& contender : lineup.contenders) {
    if (Builder::Resolve(job, contender)) to_build.push_back(&contender);
  }
  if (to_build.size() == before) return;
  for (std::optional<Variant>* other : {&lineup.baseline, &lineup.reference}) {
    if (*other && Builder::Resolve(job, **other)) to_build.push_back(&**other);
  }
}

}  // namespace

Assignment Prepare(const v1::Lease& lease, const LocalJob& job, const Device& device,
                   Workshop& workshop, const std::stop_token& stop) {
  std::vector<Lineup> lineups;
  for (const v1::Workload& workload : lease.workloads()) {
    lineups.push_back(
        LineUp(lease, job.plan().job(), FromProto(workload.values()), device, workshop));
  }
  std::vector<Variant*> to_build;
  for (Lineup& lineup : lineups) ResolveLineup(job, lineup, to_build);
  workshop.builder.BuildAll(job, to_build, stop);
  return {.lease = lease, .job = job, .lineups = std::move(lineups), .stop = stop};
}

std::optional<v1::Measurement> FindObstacle(const Lineup& lineup, std::size_t index) {
  const Build& own = *lineup.contenders[index].build;
  if (!own.ok()) return own.outcome;
  const Variant& baseline = lineup.baseline ? *lineup.baseline : lineup.contenders.front();
  if (!baseline.build->ok()) return BaselineFailure(baseline.config, baseline.build->outcome);
  if (!lineup.reference || lineup.reference->build->ok()) return std::nullopt;
  const v1::Measurement& cause = lineup.reference->build->outcome;
  v1::Measurement failure = FailedTrial(cause.status(), "the reference failed: " + cause.message());
  failure.set_blameless(true);
  return failure;
}

v1::Measurement FailedTrial(v1::TrialStatus status, std::string_view message) {
  v1::Measurement failure;
  failure.set_status(status);
  failure.set_message(CleanText(message, kMaxFailureBytes));
  return failure;
}

v1::Measurement BaselineFailure(const Values& baseline, const v1::Measurement& failure) {
  return FailedTrial(v1::TRIAL_STATUS_MACHINE_ERROR,
                     fmt::format("the baseline ({}) failed on this device ({}): {}",
                                 ToText(baseline), ToWord(failure.status()), failure.message()));
}

}  // namespace tunefleet::agent
