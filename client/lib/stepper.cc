#include "client/lib/stepper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "client/lib/answer.h"
#include "client/lib/own_target.h"
#include "client/lib/server_visit.h"
#include "core/base/error.h"
#include "core/identity/kernel_hash.h"
#include "core/wire/values.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::library {
namespace {

constexpr int kMostHintsInCall = 1000;

Space SpaceOfSteps(const StepperOptions& options, const Query& query) {
  if (options.parameters.empty()) throw BadInput("there is no parameter to tune");
  for (const Parameter& parameter : options.parameters) {
    for (const Value& value : parameter.values) {
      RequireSoundValues({{parameter.name, value}}, "a value of the parameter");
    }
  }
  Scope constants(query.FullWorkload());
  // Most programs name no limit, and should not wait for drivers that they do not use.
  if (std::ranges::any_of(options.constraints, [](const std::string& constraint) {
        return constraint.find("device.") != std::string::npos;
      })) {
    const v1::Target target = OwnTarget(query.target);
    for (const auto& [name, value] : target.limits()) {
      constants.Set("device." + name, FromProto(value));
    }
  }
  return Space({.parameters = options.parameters,
                .constraints = options.constraints,
                .constants = {std::move(constants)}});
}

std::string TimeOfRun(const OnlineSearch::Run& run) {
  if (run.status == OnlineSearch::Status::kOk) return fmt::format("{:.4g}", run.time_ms);
  return run.status == OnlineSearch::Status::kFailed ? "failed" : "bad timing";
}

Error OutOfTurn(const std::string& message) { return {Error::Code::kFailedPrecondition, message}; }

}  // namespace

Stepper::Stepper(StepperOptions options, Query query)
    : options_(std::move(options)),
      query_(std::move(query)),
      search_(SpaceOfSteps(options_, query_), options_.settings, query_.default_config) {}

const Values& Stepper::BeginStep() {
  if (in_step_) throw OutOfTurn("the step before has not ended");
  if (is_state_lost_) throw OutOfTurn("the restore hook has failed, so no step can follow");
  const Values& config = search_.Current();
  if (IsRehearsal() && !is_saved_) {
    if (!options_.save()) throw Error(Error::Code::kInternal, "the save hook failed");
    is_saved_ = true;
  }
  sections_ms_.clear();
  in_step_ = true;
  return config;
}

void Stepper::RequireStep() const {
  if (!in_step_) throw OutOfTurn("no step has begun");
}

void Stepper::AddSection(const std::string& name, double time_ms) {
  RequireStep();
  if (std::isfinite(time_ms)) sections_ms_[name] += time_ms;
}

bool Stepper::EndStep(double time_ms) {
  RequireStep();
  in_step_ = false;
  const bool is_rehearsal = IsRehearsal();
  if (!options_.section.empty()) {
    const auto section = sections_ms_.find(options_.section);
    time_ms = section == sections_ms_.end() ? 0 : section->second;
  }
  search_.Record(time_ms, sections_ms_);
  if (is_rehearsal) Restore();
  return !is_rehearsal;
}

void Stepper::FailStep() {
  RequireStep();
  in_step_ = false;
  const bool is_rehearsal = IsRehearsal();
  search_.RecordFailure();
  if (is_rehearsal) Restore();
}

void Stepper::Restore() {
  is_state_lost_ = !options_.restore();
  if (is_state_lost_) throw Error(Error::Code::kInternal, "the restore hook failed");
}

std::string Stepper::Summary() const {
  std::string text = " run  steps     time_ms  config\n";
  int number = 0;
  int steps = 0;
  for (const OnlineSearch::Run& run : search_.runs()) {
    text += fmt::format("{:>4}  {:>5}  {:>10}  {}", ++number, run.steps, TimeOfRun(run),
                        ToText(run.config));
    for (const auto& [name, time] : run.sections_ms) {
      text += fmt::format("  [{} {:.4g}]", name, AsNumber(time).value_or(0));
    }
    text += '\n';
    steps += run.steps;
  }
  text += fmt::format("{} runs in {} steps; ", number, steps);
  const std::optional<std::size_t> leader = search_.Leader();
  if (!leader) return text + "no winner\n";
  const OnlineSearch::Run& run = search_.runs()[*leader];
  return text + fmt::format("{}: {} ({} ms)\n", search_.is_over() ? "winner" : "leading so far",
                            ToText(run.config), TimeOfRun(run));
}

void Stepper::Report() const {
  if (!IsKernelHash(query_.kernel)) throw BadInput("a report needs a kernel hash in the query");
  v1::ReportHintsRequest request;
  request.set_kernel_hash(query_.kernel);
  Allowance allowance(query_.deadline);
  *request.mutable_workload() = ToProto(query_.FullWorkload());
  ServerVisit server(NamedServer(query_.server), allowance);
  *request.mutable_target() = TargetOfRuns(query_, allowance, server);
  const auto send = [&] {
    v1::ReportHintsResponse none;
    if (!request.hints().empty()) server.Call("TuningService/ReportHints", request, none);
    request.clear_hints();
  };
  for (const OnlineSearch::Run& run : search_.runs()) {
    if (run.status == OnlineSearch::Status::kBadTiming) continue;
    v1::ReportHintsRequest::Hint& hint = *request.add_hints();
    *hint.mutable_config() = ToProto(run.config);
    hint.set_failed(run.status == OnlineSearch::Status::kFailed);
    if (!hint.failed()) hint.set_time_ms(run.time_ms);
    if (request.hints_size() == kMostHintsInCall) send();
  }
  send();
}

}  // namespace tunefleet::library
