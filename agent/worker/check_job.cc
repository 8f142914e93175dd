#include "agent/worker/check_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>

#include "agent/runner/compile_worker.h"
#include "agent/session/session.h"
#include "agent/worker/protocol/messages.h"
#include "core/job/misfit.h"
#include "core/job/plan.h"
#include "core/wire/words.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostGroupsChecked = 64;

// A job that names no baseline gets the first config that runs, and these bound the search for it.
constexpr std::uint64_t kMostConfigsResolved = 10'000;
constexpr int kMostConfigsCompiled = 4;

bool CompilesWithoutDevice(const v1::Kernel& kernel) {
  return !LanguageNamed(kernel.language()).default_architecture.empty();
}

Device DeviceToCheckOn(const v1::Kernel& kernel, std::string_view architecture) {
  if (CompilesWithoutDevice(kernel) && !architecture.empty()) {
    return DeviceForArchitecture(kernel.language(), architecture, kernel.compiler());
  }
  const Discovery found = DiscoverDevices({.language = kernel.language()});
  for (const Device& device : found.devices) {
    if (CanCompile(device, kernel.language(), kernel.compiler())) return device;
  }
  if (CompilesWithoutDevice(kernel)) {
    return DeviceToCheckOn(kernel, LanguageNamed(kernel.language()).default_architecture);
  }
  throw Error(Error::Code::kFailedPrecondition,
              found.missing.empty()
                  ? fmt::format("the compiler \"{}\" is not on this machine", kernel.compiler())
                  : fmt::format("this machine cannot compile {}: {}; {}", kernel.language(),
                                found.missing[0].reason, found.missing[0].remedy));
}

class Checker {
 public:
  Checker(Plan plan, std::string_view architecture)
      : job_(std::move(plan), {}, scratch_.path()),
        device_(DeviceToCheckOn(plan_.job().kernel(), architecture)),
        worker_({.program = ExecutablePath(),
                 .scratch = scratch_.path(),
                 .pocl_cache = scratch_.path() / "pocl"}) {
    scratch_.RemoveEvenIfKilled();
    if (plan_.verification() == v1::VERIFICATION_REFERENCE) {
      reference_device_ = DeviceToCheckOn(plan_.job().verify().reference().kernel(), architecture);
    }
  }

  Json Check() {
    Json compilations = Json::array();
    const auto add = [&](Json compilation) {
      if (!compilation.is_null()) compilations.push_back(std::move(compilation));
    };
    for (std::size_t i = 0; i < std::min(plan_.groups().size(), kMostGroupsChecked); ++i) {
      const WorkloadGroup& group = plan_.groups()[i];
      Values baseline;
      add(CompileBaseline(group, baseline));
      if (reference_device_) add(Compile(baseline, group.workloads.front(), /*reference=*/true));
    }
    return compilations;
  }

 private:
  static bool WasCompiled(const Json& compilation) {
    return compilation["status"] != "launch_error" ||
           compilation["message"].get<std::string>().starts_with(kMisfitPrefix);
  }

  Json CompileBaseline(const WorkloadGroup& group, Values& baseline) {
    const Space space = plan_.CheckedSpaceFor(group, device_.limits);
    const Values& workload = group.workloads.front();
    baseline = plan_.baseline().value_or(space.ConfigOf(space.At(0)));
    Json first = Compile(baseline, workload, /*reference=*/false);
    if (plan_.baseline() || first.is_null() || first["status"] == "ok") return first;

    int compiled = 1;
    for (std::uint64_t rank = 1; rank < std::min(space.size(), kMostConfigsResolved); ++rank) {
      const Values config = space.ConfigOf(space.At(rank));
      Json other = Compile(config, workload, /*reference=*/false);
      if (other.is_null() || other["status"] == "ok") {
        baseline = config;
        return other;
      }
      if (!WasCompiled(other)) continue;
      if (!WasCompiled(first)) first = other;
      if (++compiled == kMostConfigsCompiled) break;
    }
    return first;
  }

  // Null if the same code has compiled before.
  Json Compile(const Values& config, const Values& workload, bool reference) {
    const Device& device = reference ? *reference_device_ : device_;
    v1::Measurement outcome;
    bool signature_checked = false;
    std::vector<std::string> unchecked;
    try {
      const ResolvedConfig resolved = reference
                                          ? plan_.ResolveReference(config, workload, device.limits)
                                          : plan_.Resolve(config, workload, device.limits);
      if (auto exceeded = FindExceededLimit(resolved, device.limits)) throw BadInput(*exceeded);
      if (compiled_.contains(resolved.build.key)) return nullptr;
      job_.WriteSources(resolved.build, reference);
      outcome = worker_.Compile(
          job_.staged(), {device, config, {workload}, reference, scratch_.path() / "artifact"});
      signature_checked = worker_.signature_checked();
      unchecked = worker_.unchecked();
      if (!worker_.launch_obstacle().empty()) throw BadInput(worker_.launch_obstacle());
      if (outcome.status() == v1::TRIAL_STATUS_OK) compiled_.insert(resolved.build.key);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kInvalidArgument) throw;
      outcome = Failed(v1::TRIAL_STATUS_LAUNCH_ERROR, error.what());
    }
    return {{"of", reference ? "reference" : "kernel"},
            {"device", device.name},
            {"toolkit", device.toolkit},
            {"workload", Json::parse(ToJsonText(workload))},
            {"config", Json::parse(ToJsonText(config))},
            {"status", ToWord(outcome.status())},
            {"message", outcome.message()},
            {"warnings", outcome.output()},
            {"signature_checked", signature_checked},
            {"unchecked", unchecked},
            {"metrics",
             std::map<std::string, double>(outcome.metrics().begin(), outcome.metrics().end())}};
  }

  TempDir scratch_{"tunefleet-check"};
  const LocalJob job_;
  const Plan& plan_ = *job_.staged().plan;
  Device device_;
  std::optional<Device> reference_device_;
  CompileWorker worker_;
  std::set<std::string> compiled_;  // By ResolvedBuild::key.
};

Json CompilationsOf(const std::filesystem::path& job_file, std::string_view architecture) {
  v1::Job job;
  if (!job.ParseFromString(ReadFile(job_file))) {
    throw BadInput(job_file.string() + " does not hold a serialized job");
  }
  if (!architecture.empty() && !CompilesWithoutDevice(job.kernel()) &&
      !CompilesWithoutDevice(job.verify().reference().kernel())) {
    throw BadInput("--arch is only for kernels that compile without a device, as CUDA's do");
  }
  Plan plan(std::move(job));
  if (plan.job().has_command()) return Json::array();
  return Checker(std::move(plan), architecture).Check();
}

}  // namespace

int CheckJob(const std::filesystem::path& job_file, std::string_view architecture) {
  Json report;
  int status = 1;
  try {
    const Json compilations = CompilationsOf(job_file, architecture);
    const bool ok =
        std::ranges::all_of(compilations, [](const Json& one) { return one["status"] == "ok"; });
    report = {{"ok", ok}, {"compilations", compilations}};
    if (ok) status = 0;
  } catch (const Error& error) {
    report = {{"ok", false}, {"error", error.what()}, {"field", error.field()}};
    if (error.code() == Error::Code::kInvalidArgument) status = 2;
  } catch (const std::exception& error) {
    report = {{"ok", false}, {"error", error.what()}, {"field", ""}};
  }
  std::puts(report.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
  return status;
}

}  // namespace tunefleet::agent
