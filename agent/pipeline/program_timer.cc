#include "agent/pipeline/program_timer.h"

#include <algorithm>

#include "core/identity/record_digest.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

using std::chrono::nanoseconds;

constexpr std::size_t kRunsKept = 4096;
constexpr std::uint64_t kRunBytesKept = std::uint64_t{128} << 20;
constexpr int kFewestFinalRounds = 3;  // So that one lucky run cannot win.
constexpr int kMaxFinalRounds = 25;
constexpr int kTimeoutFactor = 50;
constexpr nanoseconds kShortestRunTimeout = std::chrono::seconds(10);
constexpr nanoseconds kBaselineRunTimeout = std::chrono::minutes(15);

nanoseconds RunTimeout(const v1::Measure& measure, nanoseconds baseline_wall_time) {
  if (measure.has_timeout()) return FromProto(measure.timeout());
  if (baseline_wall_time == nanoseconds::zero()) return kBaselineRunTimeout;
  return std::max(kTimeoutFactor * baseline_wall_time, kShortestRunTimeout);
}

// The config is part of it: the program may be the same, and sweep over a parameter itself.
std::string RunKey(const LocalJob& job, const Variant& variant, const std::string& occasion) {
  RecordDigest key;
  key.AddEach("of", std::array{job.staged().digest, occasion, ToJsonText(variant.config),
                               variant.resolved.build.key, variant.resolved.result.file()});
  key.AddEach("run", variant.resolved.run);
  for (const auto& [name, value] : variant.resolved.environment) {
    key.AddEach("variable", std::array{name, value});
  }
  return key.FinishHex();
}

v1::Measurement MeasurementIn(const ProgramRun& run, const Variant& variant) {
  return run.MeasurementFor(variant.resolved.result.benchmark(), variant.workload, variant.config);
}

bool IsMeasured(const v1::Measurement& measurement) {
  return measurement.status() == v1::TRIAL_STATUS_OK;
}

// Runs differ more from each other than the samples within one do, so each counts once.
void AddRound(v1::Measurement round, v1::Measurement& total) {
  std::vector<double> samples_ms(total.samples_ms().begin(), total.samples_ms().end());
  samples_ms.push_back(round.time_ms());
  total = std::move(round);
  if (IsMeasured(total)) SetSamples(samples_ms, total);
}

}  // namespace

ProgramTimer::ProgramTimer(const Device& device, const std::vector<Device>& all_devices)
    : environment_(DeviceEnvironment(device, all_devices)), runs_(kRunsKept, kRunBytesKept) {}

v1::Measurement ProgramTimer::Measure(const Assignment& work, const Lineup& lineup,
                                      const BeforeRun& before_run) {
  Request request{.work = work, .before_run = before_run};
  std::optional<double> baseline_ms;
  if (lineup.baseline) {
    const auto run = RunOnce(request, *lineup.baseline);
    const v1::Measurement baseline = MeasurementIn(*run, *lineup.baseline);
    if (!IsMeasured(baseline)) return BaselineFailure(lineup.baseline->config, baseline);
    baseline_ms = baseline.time_ms();
    request.baseline_wall_time = run->wall_time();
  }
  const Variant& candidate = lineup.contenders.front();
  v1::Measurement measurement = MeasurementIn(*RunOnce(request, candidate), candidate);
  measurement.set_baseline_ms(baseline_ms.value_or(measurement.time_ms()));
  return measurement;
}

std::vector<v1::Measurement> ProgramTimer::HoldFinal(const Assignment& work, int index,
                                                     const std::vector<const Variant*>& runners,
                                                     const BeforeRun& before_run) {
  // The rounds of a final's first workload serve the later ones, unless their runs differ.
  if (index == 0) ++finals_;
  const nanoseconds max_time = FromProto(work.lease.final().max_time());
  Request request{.work = work, .before_run = before_run};
  std::vector<v1::Measurement> totals(runners.size());
  nanoseconds spent{};
  const int fewest = work.job.plan().job().search().has_max_time() ? 1 : kFewestFinalRounds;
  for (int round = 0; round < fewest || (round < kMaxFinalRounds && spent < max_time); ++round) {
    request.occasion = "final " + std::to_string(finals_) + " round " + std::to_string(round);
    for (std::size_t turn = 0; turn < runners.size(); ++turn) {
      const std::size_t i = (turn + round) % runners.size();
      if (round > 0 && !IsMeasured(totals[i])) continue;
      const auto run = RunOnce(request, *runners[i]);
      AddRound(MeasurementIn(*run, *runners[i]), totals[i]);
      spent += run->wall_time();
      if (i == 0) request.baseline_wall_time = run->wall_time();
    }
  }
  for (v1::Measurement& total : totals) total.set_baseline_ms(totals.front().time_ms());
  return totals;
}

std::shared_ptr<const ProgramRun> ProgramTimer::RunOnce(const Request& request,
                                                        const Variant& variant) {
  const Assignment& work = request.work;
  const auto run_now = [&]() -> SharedWork<ProgramRun>::Made {
    request.before_run(variant.config);
    Values names = variant.workload;
    names.insert(variant.config.begin(), variant.config.end());
    const auto run = std::make_shared<ProgramRun>(ProgramRun::Options{
        .resolved = variant.resolved,
        .folder = variant.build->folder->path(),
        .environment = environment_,
        .given = names,
        .timeout = RunTimeout(work.job.plan().job().measure(), request.baseline_wall_time),
        .stop = work.stop});
    return {run, run->bytes(), run->ended_by_itself()};
  };
  return runs_.Get(RunKey(work.job, variant, request.occasion), run_now, work.stop);
}

}  // namespace tunefleet::agent
