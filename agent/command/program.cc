#include "agent/command/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "agent/command/file_tree.h"
#include "agent/command/supervised_command.h"
#include "agent/inputs/program_inputs.h"
#include "agent/inputs/tool_messages.h"
#include "agent/verify/failure.h"
#include "core/base/text.h"
#include "core/stats/estimate.h"
#include "core/wire/durations.h"
#include "platform/system/file.h"
#include "platform/system/remove_tree.h"

namespace tunefleet::agent {
namespace {

using Clock = std::chrono::steady_clock;
using Variables = std::map<std::string, std::string>;

constexpr std::chrono::minutes kBuildTimeout(30);
constexpr std::size_t kMaxResultBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxLogBytes = 4000;
constexpr std::size_t kMaxSamplesReported = 1000;
constexpr std::size_t kMaxProgramMetrics = 256;
constexpr std::size_t kMaxMetricNameBytes = 256;
constexpr int kMostRepeatsAfterKills = 3;
constexpr char kSourceFolder[] = "source";

void Fail(v1::Measurement& measurement, v1::TrialStatus status, const std::string& message) {
  measurement.set_status(status);
  measurement.set_message(CleanText(message, 2 * kMaxLogBytes));
}

std::string EndOf(const std::string& log) {
  return log.empty() ? "" : ":\n" + log.substr(log.size() - std::min(log.size(), kMaxLogBytes));
}

bool BuildWasKilled(const SupervisedRun& build) {
  return !build.out_of_memory && WasEndedFromOutside(build);
}

double Seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

// Nothing, and a failure in `outcome`, if the program cannot be started. A program of the job's is
// the config's to make; any other is the node's to have.
std::optional<SupervisedRun> RunCommand(const CommandLine& command, const Confinement& confinement,
                                        const Variables& environment,
                                        const std::filesystem::path& folder,
                                        const CaptureOptions& capture, v1::TrialStatus if_missing,
                                        v1::Measurement& outcome) {
  try {
    return RunSupervised(command, confinement, environment, folder / kSourceFolder, folder,
                         capture);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kFailedPrecondition) throw;
    const bool is_own = command.front().find('/') != std::string::npos && command.front()[0] != '/';
    Fail(outcome, is_own ? if_missing : v1::TRIAL_STATUS_MACHINE_ERROR, error.what());
    return std::nullopt;
  }
}

std::string UsedTooMuchMemory(std::string_view culprit, const Confinement& confinement) {
  return fmt::format(
      "{} used more than {} MiB of memory, and was killed; the agent's --worker-memory-mb sets the "
      "limit",
      culprit, confinement.memory_bytes >> 20);
}

// A job's names are checked, but its commands can make links, even of `source`. What they cannot
// replace is the folder around that.
bool LeadsOutOf(const std::filesystem::path& source, const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path way = std::filesystem::relative(path, source.parent_path(), error);
  return error || way.empty() || *way.begin() == "..";
}

void RemoveOldFile(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path path = folder / name;
  if (LeadsOutOf(folder, path.parent_path()) || RemoveTree(path)) return;
  throw SystemError("cannot remove " + path.string());
}

// Those of an earlier run, of the build, or among the job's own.
void RemoveFilesToBeWritten(const std::filesystem::path& folder, const ResolvedConfig& resolved) {
  if (!resolved.result.file().empty()) RemoveOldFile(folder, resolved.result.file());
  for (const ResolvedOutput& output : resolved.outputs) RemoveOldFile(folder, output.file);
}

std::optional<std::string> WhyUnwritten(const std::filesystem::path& folder,
                                        const std::string& name) {
  if (LeadsOutOf(folder, folder / name)) return "it is a link that leads out of the job's folder";
  if (!std::filesystem::is_regular_file(folder / name)) return "the program did not write it";
  return std::nullopt;
}

std::string ReadResultFile(const std::filesystem::path& folder, const std::string& name) {
  if (const auto cause = WhyUnwritten(folder, name)) throw BadInput(*cause);
  return ReadFile(folder / name, kMaxResultBytes);
}

}  // namespace

v1::Measurement BuildProgram(const ResolvedConfig& resolved, const v1::Measure& measure,
                             Variables environment, const Confinement& confinement,
                             const std::filesystem::path& folder, const std::stop_token& stop) {
  environment.insert(resolved.environment.begin(), resolved.environment.end());
  environment.merge(VariablesThatListHeaders(folder));
  const std::chrono::nanoseconds timeout =
      measure.has_compile_timeout() ? FromProto(measure.compile_timeout()) : kBuildTimeout;
  const Clock::time_point start = Clock::now();
  WriteFileTree(*resolved.build.files, folder / kSourceFolder);
  v1::Measurement outcome;
  outcome.set_status(v1::TRIAL_STATUS_OK);
  int kills = 0;
  for (std::size_t next = 0; next < resolved.build.commands.size();) {
    const CommandLine& command = resolved.build.commands[next++];
    const CaptureOptions capture{.timeout = timeout - (Clock::now() - start),
                                 .output_limit_bytes = std::size_t{1} << 20,
                                 .keep_end = true,
                                 .stop = stop};
    const std::optional<SupervisedRun> ran =
        RunCommand(command, confinement, environment, folder, capture,
                   v1::TRIAL_STATUS_COMPILE_ERROR, outcome);
    if (ran) KeepBuildLog(folder, next, ran->output);
    if (ran && BuildWasKilled(*ran) && kills++ < kMostRepeatsAfterKills) {
      // From the start, since a half-written file can look up to date.
      if (!RemoveTree(folder / kSourceFolder)) throw SystemError("cannot clear the build");
      WriteFileTree(*resolved.build.files, folder / kSourceFolder);
      next = 0;
    } else if (ran && ran->timed_out) {
      Fail(outcome, v1::TRIAL_STATUS_TIMEOUT,
           fmt::format("the build took longer than {:g} s; measure.compile_timeout sets the limit",
                       Seconds(timeout)));
    } else if (ran && ran->out_of_memory) {
      Fail(outcome, v1::TRIAL_STATUS_MACHINE_ERROR, UsedTooMuchMemory("the build", confinement));
      outcome.set_node_fault(v1::NODE_FAULT_LACK);
    } else if (ran && !ran->ok()) {
      // Later jobs reuse a compile error, which must not happen if the node ran out of room.
      const bool starved = BuildWasKilled(*ran) || RanOutOfMemoryOrDisk(ran->output);
      Fail(outcome, starved ? v1::TRIAL_STATUS_MACHINE_ERROR : v1::TRIAL_STATUS_COMPILE_ERROR,
           command.front() + " ended with " + ran->status.Describe() +
               (ran->output.empty() ? "" : ":\n" + CauseInBuildLog(ran->output, kMaxLogBytes)));
    }
    if (outcome.status() != v1::TRIAL_STATUS_OK) break;
  }
  outcome.set_compile_ms(Seconds(Clock::now() - start) * 1e3);
  return outcome;
}

void SetSamples(std::span<const double> samples_ms, v1::Measurement& measurement) {
  const auto implausible = std::ranges::find_if_not(samples_ms, IsPlausibleTime);
  if (implausible != samples_ms.end()) {
    return Fail(measurement, v1::TRIAL_STATUS_BAD_TIMING,
                fmt::format("the program reported a time of {} ms", *implausible));
  }
  const Estimate estimate = EstimateMedian(samples_ms);
  measurement.set_time_ms(estimate.median);
  measurement.set_time_low_ms(estimate.low);
  measurement.set_time_high_ms(estimate.high);
  const std::size_t count = std::min(samples_ms.size(), kMaxSamplesReported);
  measurement.clear_samples_ms();
  for (std::size_t i = 0; i < count; ++i) {
    measurement.add_samples_ms(samples_ms[i * samples_ms.size() / count]);
  }
  measurement.set_sample_count(measurement.samples_ms_size());
}

ProgramRun::ProgramRun(const Options& options) {
  const v1::CommandResult& where = options.resolved.result;
  const std::filesystem::path folder = options.folder / kSourceFolder;
  const bool to_file = !where.file().empty();
  source_ = to_file ? where.file() : "the program's output";

  Variables environment = options.environment;
  environment.insert(options.resolved.environment.begin(), options.resolved.environment.end());
  const CaptureOptions capture{.timeout = options.timeout,
                               .output_limit_bytes = to_file ? kMaxLogBytes : kMaxResultBytes,
                               .keep_end = true,
                               .separate_errors = !to_file,
                               .stop = options.stop};
  std::optional<SupervisedRun> ran;
  for (int kills = 0; kills <= kMostRepeatsAfterKills; ++kills) {
    RemoveFilesToBeWritten(folder, options.resolved);
    const Clock::time_point start = Clock::now();
    ran = RunCommand(options.resolved.run, options.confinement, environment, options.folder,
                     capture, v1::TRIAL_STATUS_LAUNCH_ERROR, outcome_);
    wall_time_ = Clock::now() - start;
    if (!ran || ran->out_of_memory || !WasKilled(*ran)) break;
  }
  if (!ran) return;
  if (ran->timed_out) {
    Fail(outcome_, v1::TRIAL_STATUS_TIMEOUT,
         fmt::format("the program ran for longer than {:g} s; measure.timeout sets the limit",
                     Seconds(options.timeout)));
    return;
  }
  ended_by_itself_ = ran->out_of_memory || !WasKilled(*ran);
  outcome_.set_blameless(!ended_by_itself_);
  bytes_ = 2 * kMaxLogBytes;
  if (ran->out_of_memory) {
    Fail(outcome_, v1::TRIAL_STATUS_CRASHED, UsedTooMuchMemory("the program", options.confinement));
    outcome_.set_node_fault(v1::NODE_FAULT_LACK);
    return;
  }
  if (!ran->ok()) {
    Fail(outcome_, v1::TRIAL_STATUS_CRASHED,
         "the program ended with " + ran->status.Describe() +
             EndOf(ran->errors.empty() ? ran->output : ran->errors));
    return;
  }
  try {
    const std::string text = to_file ? ReadResultFile(folder, where.file()) : ran->output;
    results_ = ReadResults(text, {.format = where.format(),
                                  .given = options.given,
                                  .folders = {folder, (folder / where.file()).parent_path()},
                                  .time = where.time(),
                                  .unit = where.unit()});
    outcome_.set_status(v1::TRIAL_STATUS_OK);
    bytes_ += text.size();
    for (const ProgramResult& result : results_)
      bytes_ += result.samples_ms.size() * sizeof(double);
  } catch (const Error& error) {
    Fail(outcome_, v1::TRIAL_STATUS_BAD_TIMING, source_ + ": " + error.what());
    outcome_.set_output(CleanText(ran->output, kMaxLogBytes));
    return;
  }
  CheckOutputs(options);
}

void ProgramRun::CheckOutputs(const Options& options) {
  const std::vector<ResolvedOutput>& outputs = options.resolved.outputs;
  const auto against_baseline = [&](std::size_t i) {
    return !outputs[i].expected && outputs[i].compare != v1::COMPARE_NONE;
  };
  std::vector<std::size_t> order(outputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, against_baseline);
  outputs_.resize(outputs.size());
  std::vector<BlindSpot> blind_spots;
  for (const std::size_t i : order) {
    try {
      if (const auto spot = CheckOutput(options, i)) blind_spots.push_back(*spot);
    } catch (const Failure& failure) {
      Fail(wrong_outputs_.emplace(), failure.status(), failure.what());
      // Where the baseline answers for some outputs, a fault in another casts no doubt on it.
      wrong_outputs_->set_disagrees(failure.trait() == Failure::Trait::kDisagrees &&
                                    against_baseline(i) == against_baseline(order.back()));
      return;
    }
  }
  blind_spot_ = CommonBlindSpot(blind_spots).why;
}

std::optional<BlindSpot> ProgramRun::CheckOutput(const Options& options, std::size_t index) {
  const std::filesystem::path folder = options.folder / kSourceFolder;
  const ResolvedOutput& output = options.resolved.outputs[index];
  if (const auto cause = WhyUnwritten(folder, output.file)) {
    throw WrongResult(output.file + ": " + *cause);
  }
  if (output.compare == v1::COMPARE_NONE) return std::nullopt;
  const OutputFile got = ReadOutputFile(output, folder / output.file);
  const auto check = [&](const OutputFile& right, const std::string& source) {
    return CheckOutputFile(output, options.verify, got, right, source);
  };
  if (output.expected) {
    return check(OpenExpectedFile(output, options.blobs),
                 "the expected file " + output.expected->path);
  }
  if (options.baseline != nullptr) {
    return check(options.baseline->outputs_.at(index), options.baseline_name);
  }
  outputs_[index] = got;
  bytes_ += got.elements.bytes().size();
  return check(got, "the baseline");  // It may hold nothing that others could be compared with.
}

v1::Measurement ProgramRun::MeasurementFor(const std::string& benchmark, const Values& workload,
                                           const Values& config) const {
  v1::Measurement measurement = outcome_;
  if (measurement.status() != v1::TRIAL_STATUS_OK) return measurement;
  try {
    const ProgramResult result = ChooseResult(results_, benchmark, workload, config);
    if (result.state == ProgramResult::State::kSkipped) {
      Fail(measurement, v1::TRIAL_STATUS_LAUNCH_ERROR, "the program skipped it: " + result.message);
    } else if (result.state == ProgramResult::State::kFailed) {
      Fail(measurement, v1::TRIAL_STATUS_CRASHED, "the program reported: " + result.message);
    } else if (result.state == ProgramResult::State::kWrong) {
      Fail(measurement, v1::TRIAL_STATUS_WRONG_RESULT, "the program reported: " + result.message);
    } else if (wrong_outputs_) {
      measurement = *wrong_outputs_;
    } else {
      SetSamples(result.samples_ms, measurement);
    }
    for (const auto& [name, value] : result.metrics) {
      if (!std::isfinite(value) || measurement.metrics().size() >= kMaxProgramMetrics) continue;
      (*measurement.mutable_metrics())[CleanText(name, kMaxMetricNameBytes)] = value;
    }
  } catch (const AmbiguousTime& error) {
    Fail(measurement, v1::TRIAL_STATUS_BAD_TIMING, source_ + ": " + error.what());
    measurement.set_blameless(true);
  } catch (const Error& error) {
    Fail(measurement, v1::TRIAL_STATUS_BAD_TIMING, source_ + ": " + error.what());
  }
  return measurement;
}

}  // namespace tunefleet::agent
