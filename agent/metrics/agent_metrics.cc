#include "agent/metrics/agent_metrics.h"

#include <atomic>
#include <map>

#include "core/base/mutex.h"
#include "core/wire/words.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {
namespace {

using metrics::Counter;
using metrics::Histogram;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// A counter that rose only at the end of a turn would show a long final as idle, and then as more
// than fully busy. So the turn that is going on counts too.
struct DeviceUse {
  [[nodiscard]] std::chrono::duration<double> BusyTime() const {
    if (turns == 0) return earlier;
    return earlier + (std::chrono::steady_clock::now() - since);
  }

  void AddTurns(int more) {
    earlier = BusyTime();
    since = std::chrono::steady_clock::now();
    turns += more;
  }

  bool is_in_service = true;
  int turns = 0;
  std::chrono::duration<double> earlier{};
  std::chrono::steady_clock::time_point since{};
};

std::map<std::string, Counter> TrialCounters() {
  std::map<std::string, Counter> counters;
  for (const std::string& word : WordsOf(*v1::TrialStatus_descriptor())) {
    counters.emplace(
        word, Counter({"agent_trials_total", "Trials that it reported.", {{"status", word}}}));
  }
  return counters;
}

Histogram TimingHistogram(const char* work) {
  return {{"agent_timing_seconds",
           "How long a device took to verify and time a trial or a final.",
           {{"work", work}}},
          1ms,
          1000s};
}

struct AgentSeries {
  DeviceUse& UseOf(const Device& device) REQUIRES(mutex) {
    return devices[{{"device", device.name}, {"toolkit", device.toolkit}, {"uuid", device.uuid}}];
  }

  const std::map<std::string, Counter> trials = TrialCounters();
  const Histogram compile{{"agent_compile_seconds", "How long compilations took."}, 10ms, 1000s};
  const Histogram trial_timing = TimingHistogram("trial");
  const Histogram final_timing = TimingHistogram("final");
  std::atomic<bool> is_connected = false;
  Mutex mutex;
  std::map<metrics::Labels, DeviceUse> devices GUARDED_BY(mutex);
};

AgentSeries& AllSeries() {
  static auto* const kSeries = new AgentSeries;  // Threads may count during the exit.
  return *kSeries;
}

std::vector<metrics::Reading> ReadAgent() {
  AgentSeries& series = AllSeries();
  std::vector<metrics::Reading> readings = {
      {{"agent_connected", "Whether it has a server."}, series.is_connected ? 1.0 : 0.0}};
  const MutexLock lock(series.mutex);
  for (const auto& [labels, use] : series.devices) {
    readings.push_back({{"agent_device_in_service", "Whether the device takes work.", labels},
                        use.is_in_service ? 1.0 : 0.0});
    readings.push_back(
        {{"agent_device_busy_seconds_total", "Time the device spent verifying and timing.", labels},
         use.BusyTime().count()});
  }
  return readings;
}

}  // namespace

std::unique_ptr<metrics::Endpoint> ServeMetrics(const std::string& address) {
  AllSeries();
  return std::make_unique<metrics::Endpoint>(address, ReadAgent);
}

void NoteConnected(bool is_connected) {
  AllSeries().is_connected = is_connected;
  metrics::SetReady(is_connected);
}

void NoteInService(const Device& device, bool is_in_service) {
  AgentSeries& series = AllSeries();
  const MutexLock lock(series.mutex);
  series.UseOf(device).is_in_service = is_in_service;
}

void CountReport(const v1::Lease& lease, const v1::Report& report) {
  const AgentSeries& series = AllSeries();
  for (const v1::Outcome& outcome : report.outcomes()) {
    for (const v1::Measurement& measurement : outcome.measurements()) {
      if (measurement.compile_ms() > 0) series.compile.Observe(measurement.compile_ms() * 1.0ms);
      const auto counter = series.trials.find(ToWord(measurement.status()));
      if (!lease.has_final() && counter != series.trials.end()) counter->second.Add();
    }
  }
}

BusyDevice::BusyDevice(const Device& device, bool is_final) : device_(device), is_final_(is_final) {
  AgentSeries& series = AllSeries();
  const MutexLock lock(series.mutex);
  series.UseOf(device_).AddTurns(1);
}

BusyDevice::~BusyDevice() {
  AgentSeries& series = AllSeries();
  (is_final_ ? series.final_timing : series.trial_timing)
      .Observe(std::chrono::steady_clock::now() - start_);
  const MutexLock lock(series.mutex);
  series.UseOf(device_).AddTurns(-1);
}

}  // namespace tunefleet::agent
