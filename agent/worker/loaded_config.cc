#include "agent/worker/loaded_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "agent/backends/checks.h"
#include "agent/verify/failure.h"
#include "agent/verify/other_data.h"
#include "agent/verify/poison.h"
#include "agent/verify/recording.h"
#include "agent/worker/launch_facts.h"
#include "agent/worker/sensor_window.h"
#include "core/stats/estimate.h"
#include "core/wire/values.h"

namespace tunefleet::agent {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostInterruptions = 3;
constexpr double kComparedBytesPerMs = 1e6;
constexpr double kSortingFactor = 50;

double MsSince(Clock::time_point start) { return Milliseconds(Clock::now() - start).count(); }

bool OnOwnData(const worker::ConfigSpec& spec) {
  return static_cast<DataSet>(spec.data_set()) == DataSet::kOwn;
}

RunOptions OptionsFor(const v1::Measure& measure, const Device& device, bool reference) {
  if (reference) return {};
  const bool cold = measure.cache() == v1::CACHE_UNSPECIFIED ? device.kind == DeviceKind::kGpu
                                                             : measure.cache() == v1::CACHE_COLD;
  return {.flush_cache = cold, .returned_time = measure.timer() == v1::TIMER_RETURNED};
}

}  // namespace

LoadedConfig::LoadedConfig(DeviceResources& resources, std::shared_ptr<const OpenJob> job,
                           const worker::ConfigSpec& spec)
    : resources_(resources),
      job_(std::move(job)),
      config_(job_->Resolve(FromProto(spec.config()), FromProto(spec.workload()),
                            resources.device().limits, spec.reference())),
      given_(spec),
      options_(OptionsFor(job_->plan.job().measure(), resources.device(), given_.reference())),
      throttle_(resources.sensors(), config_.device_settings.sm_clock_mhz) {
  if (const auto exceeded = FindExceededLimit(config_, resources.device().limits)) {
    throw BeyondLimits(*exceeded);
  }
  if (spec.after_own_data()) own_arguments_ = config_.arguments;
  UseData(static_cast<DataSet>(spec.data_set()), config_.arguments);
  buffers_ = resources.BuffersFor(config_.arguments, *job_, spec);
  program_ = resources.Load(spec.artifact());
  WithRoom([this] { Prepare(); });
}

// Buffers that take an eighth of the device are far larger than its cache, and flush it themselves.
void LoadedConfig::WithRoom(const std::function<void()>& attempt) {
  try {
    resources_.WithRoom(attempt);
  } catch (const NoRoom&) {
    const bool outgrows_cache = buffer_bytes() > LimitOf(device(), "memory_bytes") / 8;
    if (!given_.alone() || !outgrows_cache || !std::exchange(options_.flush_cache, false)) throw;
    resources_.FreeFlushBuffer();
    attempt();
  }
}

void LoadedConfig::Prepare() {
  for (std::size_t position = 0; position < buffers_.size(); ++position) {
    const ResolvedArgument& argument = config_.arguments[position];
    if (argument.symbol.empty()) continue;
    if (argument.is_scalar()) {
      program_->WriteSymbol(argument.symbol,
                            ToArgument(position, config_.arguments, buffers_).Packed(PointerBytes),
                            /*is_whole=*/argument.form == ValueForm::kStruct);
    } else {
      program_->WriteSymbol(argument.symbol,
                            Contents::Of(argument, job_->blobs).AsStored(argument.type).bytes(),
                            /*is_whole=*/false);
    }
  }
  std::vector<Step> steps;
  steps.reserve(config_.steps.size());
  for (const ResolvedStep& step : config_.steps) {
    steps.push_back(ToStep(step, config_.arguments, buffers_));
  }
  if (const std::string& facts = program_->kernels().at(0).launch_facts; !facts.empty()) {
    scratch_.clear();
    steps.front() = WithLaunchFacts(steps.front(), facts, [this](std::size_t bytes) {
      return scratch_.emplace_back(resources_.Allocate(bytes)).get();
    });
  }
  resources_.users_code().Call(Stage::kLoading, [&] { launch_ = program_->Prepare(steps); });
}

RunTimes LoadedConfig::Execute(Start from) {
  const bool compared = from != Start::kAsTheyAre;
  RunTimes run;
  double launch_ms = 0;
  if (compared) ++checks_;
  const auto restore_and_launch = [&] {
    const auto start = Clock::now();
    for (std::size_t position = 0; position < buffers_.size(); ++position) {
      GuardedBuffer* const buffer = buffers_[position].get();
      if (buffer == nullptr) continue;
      compared ? buffer->BeforeComparedRun(checks_ - 1) : buffer->BeforeRun();
      if (from == Start::kProbe) buffer->FillWithProbe();
      if (from == Start::kOwnData && IsRandom(own_arguments_[position])) {
        buffer->Overwrite(Contents::Of(own_arguments_[position], job_->blobs));
      }
    }
    const double setup_ms = MsSince(start);
    resources_.users_code().Call(Stage::kRunning,
                                 [&] { run.time_ms = launch_->Run(options_).count(); });
    run.cost_ms = MsSince(start);
    launch_ms = run.cost_ms - setup_ms;
  };
  for (int attempt = 0; attempt <= kMostInterruptions; ++attempt) {
    const std::uint64_t resumptions = UsersCode::Resumptions();
    WithRoom(restore_and_launch);
    if (UsersCode::Resumptions() == resumptions) break;
  }
  // Our own clock is not broken, but an empty function is quicker than it can tell.
  if (!options_.returned_time && resources_.device().is_host()) {
    run.time_ms = std::max(run.time_ms, kShortestTimeMs);
  }
  // One-time set-up, ours or a driver's, is no reason to take fewer samples.
  if (runs_ == 0) {
    run.cost_ms = options_.returned_time ? launch_ms : std::min(launch_ms, 2 * run.time_ms + 0.1);
  }
  launch_ms_ = runs_++ == 0 ? launch_ms : std::min(launch_ms_, launch_ms);
  run.throttled = throttle_.Dipped(Milliseconds(run.time_ms));
  return run;
}

RunTimes LoadedConfig::Accept(const RunTimes& run) {
  if (IsPlausibleTime(run.time_ms)) return run;
  throw Failure(v1::TRIAL_STATUS_BAD_TIMING,
                fmt::format("the timer gave {:g} ms, but a time must be finite and at least 0.1 µs",
                            run.time_ms));
}

RunTimes LoadedConfig::Run() { return Accept(Execute(Start::kAsTheyAre)); }

RunTimes LoadedConfig::RunCompared() {
  RunTimes run = Execute(Start::kPoison);
  const auto start = Clock::now();
  Compare();
  if (runs_ > 1) run.cost_ms += MsSince(start);
  return Accept(run);
}

void LoadedConfig::Verify() {
  options_.flush_cache = false;
  if (given_.after_own_data() && program_->MayHaveVariables()) {
    (void)Execute(Start::kOwnData);
    for (const auto& buffer : buffers_) {
      if (buffer) (void)buffer->RepairInput();
    }
    runs_ = checks_ = 0;
  }
  CompareUntilSure();
}

void LoadedConfig::CompareUntilSure() {
  do {
    (void)Execute(Start::kPoison);
    Compare();
  } while (NeedsAnotherCheck());
}

double LoadedConfig::compare_ms() const {
  double total_ms = 0;
  for (const ResolvedArgument& argument : config_.arguments) {
    if (argument.same_as || (argument.compare == v1::COMPARE_NONE && !TakesPoison(argument)))
      continue;
    total_ms += static_cast<double>(argument.bytes()) / kComparedBytesPerMs *
                (argument.compare == v1::COMPARE_SORTED ? kSortingFactor : 1);
  }
  return total_ms;
}

std::uint64_t LoadedConfig::buffer_bytes() const {
  std::uint64_t bytes = 0;
  for (const ResolvedArgument& argument : config_.arguments) bytes += argument.bytes();
  return bytes;
}

void LoadedConfig::FindRightOutputs(bool baseline_recorded) {
  right_outputs_ =
      resources_.RightOutputsFor(config_.arguments, buffers_, *job_, given_, baseline_recorded);
}

void LoadedConfig::Compare() {
  if (right_outputs_.empty()) FindRightOutputs(/*baseline_recorded=*/!given_.reference());
  CompareOutputs(/*against_baseline=*/false);
  CompareOutputs(/*against_baseline=*/true);
}

void LoadedConfig::CompareOutputs(bool against_baseline) try {
  Overwritten overwritten;
  for (std::size_t position = 0; position < buffers_.size(); ++position) {
    const ResolvedArgument& argument = config_.arguments[position];
    if (!right_outputs_[position] || !buffers_[position] ||
        argument.against_baseline != against_baseline) {
      continue;
    }
    right_outputs_[position]->Check(argument, buffers_[position]->Data(), checks_ - 1, overwritten);
  }
  if (overwritten.count == 0) return;
  Failure failure = WrongResult(overwritten.message, Failure::Trait::kDisagrees);
  if (against_baseline) {
    failure.metrics["overwritten_elements"] = static_cast<double>(overwritten.count);
  }
  throw Failure(failure);
} catch (const Failure& failure) {
  if (against_baseline && given_.is_source()) {
    throw WrongResult(
        fmt::format("the baseline disagrees with itself, which is a race or a read of "
                    "uninitialised memory: {}",
                    failure.what()));
  }
  // Neither of these puts the baseline's outputs in doubt.
  if (runs_ > 1) {
    throw WrongResult(fmt::format("right at first, but in run {}: {}", runs_, failure.what()));
  }
  // On other data, the agent must tell a baseline that contradicts the reference from one that
  // fails.
  const bool is_other_source = given_.is_source() && !OnOwnData(given_);
  if (!against_baseline && job_->plan.compares_with_baseline() && !is_other_source) {
    throw WrongResult(failure.what());
  }
  throw;
}

std::vector<RunTimes> LoadedConfig::Record() {
  const bool is_baseline = !given_.reference();
  resources_.ForgetRightOutputs(given_.right_outputs());
  if (is_baseline && job_->plan.verification() != v1::VERIFICATION_BASELINE) {
    FindRightOutputs(/*baseline_recorded=*/false);
    CompareUntilSure();
    checks_ = 0;  // A recording starts with the first poison.
  }
  std::vector<RunTimes> runs = {Execute(Start::kPoison)};
  resources_.CheckBuffers(*job_);
  std::vector<std::pair<std::size_t, Recording>> recordings;
  for (std::size_t position = 0; position < buffers_.size(); ++position) {
    const ResolvedArgument& argument = config_.arguments[position];
    if (!buffers_[position] || argument.compare == v1::COMPARE_NONE ||
        argument.against_baseline != is_baseline) {
      continue;
    }
    recordings.emplace_back(position, Recording(given_.right_outputs(), position, argument,
                                                buffers_[position]->Data()));
  }
  if (std::ranges::any_of(recordings,
                          [](auto& output) { return output.second.NeedsSecondRun(); })) {
    runs.push_back(Execute(Start::kProbe));
    for (auto& [position, recording] : recordings) {
      recording.AddSecondRun(buffers_[position]->Data());
    }
    resources_.CheckBuffers(*job_);
    // A later comparison expects the poison in what stays unwritten.
    for (const auto& buffer : buffers_) {
      if (buffer) buffer->BeforeComparedRun(checks_ - 1);
    }
  }
  for (const auto& [position, recording] : recordings) {
    if (OnOwnData(given_)) recording.RequireWritten();  // On others, a filter may keep nothing.
    recording.Finish();
  }
  FindRightOutputs(/*baseline_recorded=*/is_baseline);
  return runs;
}

bool LoadedConfig::NeedsAnotherCheck() const {
  return checks_ < 2 &&
         std::ranges::any_of(
             right_outputs_,
             [](const auto& output) { return output && output->NeedsBothPoisons(); });
}

std::string LoadedConfig::WhyUnverified() const {
  std::vector<BlindSpot> spots;
  for (const auto& output : right_outputs_) {
    if (output) spots.push_back(output->blind_spot());
  }
  return CommonBlindSpot(spots).why;
}

Metrics LoadedConfig::UnwrittenMetrics() const {
  Metrics metrics;
  for (std::size_t position = 0; position < right_outputs_.size(); ++position) {
    const auto& output = right_outputs_[position];
    if (output && output->unwritten_count() > 0 && config_.arguments[position].against_baseline) {
      metrics["unwritten_elements"] += static_cast<double>(output->unwritten_count());
    }
  }
  return metrics;
}

Metrics LoadedConfig::TakeMetrics() {
  Metrics metrics = KernelMetrics(program_->kernels());
  metrics.merge(UnwrittenMetrics());
  if (job_->plan.needs_sensors() && resources_.sensors() != nullptr) {
    metrics.merge(ReadSensorsUnderLoad(*resources_.sensors(), [this] { return Run().time_ms; }));
    (void)RunCompared();
  }
  return metrics;
}

}  // namespace tunefleet::agent
