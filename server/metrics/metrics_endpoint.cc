#include "server/metrics/metrics_endpoint.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include "server/store/leases.h"

namespace tunefleet::server {
namespace {

prometheus::MetricFamily Gauge(std::string name, std::string help, std::int64_t value) {
  prometheus::MetricFamily family{.name = std::move(name),
                                  .help = std::move(help),
                                  .type = prometheus::MetricType::Gauge,
                                  .metric = {{}}};
  family.metric.front().gauge.value = static_cast<double>(value);
  return family;
}

class Gauges final : public prometheus::Collectable {
 public:
  Gauges(Database& database, const Lookups& lookups) : database_(database), lookups_(lookups) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    const std::optional<QueueSize> queue = ReadQueue();
    std::vector<prometheus::MetricFamily> gauges = {
        Gauge("tunefleet_bests", "Bests that this server serves.", lookups_.best_count()),
        Gauge("tunefleet_database_up", "Whether the database answered this scrape.",
              queue ? 1 : 0)};
    if (!queue) return gauges;
    gauges.push_back(
        Gauge("tunefleet_leases_waiting", "Leases that no agent has yet.", queue->waiting));
    gauges.push_back(Gauge("tunefleet_leases_granted", "Leases that agents have.", queue->granted));
    return gauges;
  }

 private:
  [[nodiscard]] std::optional<QueueSize> ReadQueue() const {
    try {
      return database_.Transact(CountLeases);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Database& database_;
  const Lookups& lookups_;
};

}  // namespace

struct MetricsEndpoint::State {
  std::shared_ptr<prometheus::Collectable> gauges;
  std::unique_ptr<prometheus::Exposer> exposer;
};

MetricsEndpoint::MetricsEndpoint(const std::string& address, Database& database,
                                 const Lookups& lookups)
    : state_(std::make_unique<State>()) {
  try {
    state_->exposer = std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    throw Error(Error::Code::kFailedPrecondition,
                "cannot serve metrics on " + address + ": it is in use, or not this machine's");
  }
  state_->gauges = std::make_shared<Gauges>(database, lookups);
  state_->exposer->RegisterCollectable(state_->gauges);
  address_ = address.substr(0, address.rfind(':') + 1) +
             std::to_string(state_->exposer->GetListeningPorts().at(0));
}

MetricsEndpoint::~MetricsEndpoint() = default;

}  // namespace tunefleet::server
