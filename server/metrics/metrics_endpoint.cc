#include "server/metrics/metrics_endpoint.h"

#include <future>

#include "core/base/mutex.h"
#include "platform/metrics/endpoint.h"
#include "server/store/watching.h"
#include "server/tally/tally.h"

namespace tunefleet::server {
namespace {

// Well within a scrape's time-out, so that a frozen database does not look like a dead server.
constexpr std::chrono::seconds kLongestWaitForCensus(3);

metrics::Reading Gauge(metrics::Series series, auto value) {
  return {std::move(series), static_cast<double>(value)};
}

std::vector<metrics::Reading> GaugesOf(const Census& census) {
  const char* const jobs = "Jobs that have not ended.";
  return {Gauge({"leases_waiting", "Leases that no agent has yet."}, census.leases_waiting),
          Gauge({"leases_granted", "Leases that agents have."}, census.leases_granted),
          Gauge({"queue_oldest_wait_seconds", "The age of the oldest lease that no agent has."},
                census.oldest_wait_s),
          Gauge({"jobs", jobs, {{"state", "queued"}}}, census.jobs_queued),
          Gauge({"jobs", jobs, {{"state", "running"}}}, census.jobs_running),
          Gauge({"jobs_blocked", "Jobs that say what they are waiting for."}, census.jobs_blocked),
          Gauge({"servers", "Servers that share the database."}, census.servers),
          Gauge({"agents", "Agents that are connected to any server."}, census.agents),
          Gauge({"devices", "Their devices in service, once for each toolkit."}, census.devices),
          Gauge({"devices_with_work", "Those that hold a lease."}, census.devices_with_work),
          Gauge({"database_size_bytes", "The database's size on disk."}, census.database_bytes)};
}

}  // namespace

struct MetricsEndpoint::State {
  State(const std::string& address, Database& database, const Lookups& lookups)
      : database(database), lookups(lookups), endpoint(address, [this] { return Read(); }) {}

  // Scrapes share a census that is under way, so they hold one connection at most.
  std::shared_future<Census> StartCensus() {
    const MutexLock lock(mutex);
    if (!census.valid() || census.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      census = std::async(std::launch::async, [this] { return database.Transact(TakeCensus); });
    }
    return census;
  }

  std::optional<Census> AwaitCensus() try {
    const std::shared_future<Census> awaited = StartCensus();
    if (awaited.wait_for(kLongestWaitForCensus) != std::future_status::ready) return std::nullopt;
    return awaited.get();
  } catch (const Error&) {
    return std::nullopt;
  }

  std::vector<metrics::Reading> Read() {
    const std::optional<Census> taken = AwaitCensus();
    std::vector<metrics::Reading> gauges;
    if (taken) gauges = GaugesOf(*taken);
    gauges.push_back(Gauge({"bests", "Bests that this server serves."}, lookups.best_count()));
    gauges.push_back(
        Gauge({"database_up", "Whether the database answered this scrape, and has room."},
              taken && !IsDiskFull()));
    gauges.push_back(Gauge({"certificate_expiry_time_seconds", "When the TLS certificate expires."},
                           CertificateExpiry()));
    return gauges;
  }

  Database& database;
  const Lookups& lookups;
  Mutex mutex;
  std::shared_future<Census> census GUARDED_BY(mutex);
  metrics::Endpoint endpoint;
};

MetricsEndpoint::MetricsEndpoint(const std::string& address, Database& database,
                                 const Lookups& lookups) {
  StartCounting();
  state_ = std::make_unique<State>(address, database, lookups);
  metrics::SetReady(true);
}

MetricsEndpoint::~MetricsEndpoint() = default;

const std::string& MetricsEndpoint::address() const { return state_->endpoint.address(); }

}  // namespace tunefleet::server
