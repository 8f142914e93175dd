#include "platform/metrics/endpoint.h"

#include <CivetServer.h>
#include <prometheus/exposer.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "core/base/error.h"
#include "core/base/text.h"
#include "platform/metrics/process_readings.h"
#include "platform/metrics/registry.h"

namespace tunefleet::metrics {
namespace {

constexpr std::size_t kMostLabelBytes = 200;

// Exposer gives its callbacks no context of ours.
std::atomic<bool> process_is_ready = false;

// Returns the HTTP status, or 0 to leave the request to Exposer.
int AnswerProbe(mg_connection* connection) {
  const char* const uri = mg_get_request_info(connection)->local_uri;
  const std::string_view path = uri != nullptr ? uri : "";
  if (path != "/healthz" && path != "/readyz") return 0;
  if (path == "/readyz" && !process_is_ready) {
    mg_send_http_error(connection, 503, "%s", "not ready\n");
    return 503;
  }
  mg_send_http_ok(connection, "text/plain", 3);
  mg_printf(connection, "ok\n");
  return 200;
}

// CivetWeb would take a list too, or a port alone for every interface.
void RequireHostAndPort(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  if (colon != std::string::npos && colon > 0 && address.find_first_of(", ") == std::string::npos &&
      !address.starts_with("unix:")) {
    const char* const end = address.data() + address.size();
    std::uint16_t port = 0;
    const auto [rest, error] = std::from_chars(address.data() + colon + 1, end, port);
    if (error == std::errc() && rest == end) return;
  }
  throw BadInput("--metrics-listen: \"" + address + "\" is not an address such as 127.0.0.1:7471");
}

class Readings final : public prometheus::Collectable {
 public:
  explicit Readings(std::function<std::vector<Reading>()> read) : read_(std::move(read)) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families;
    for (const Reading& reading : ReadProcess()) Add(reading, families);
    for (const Reading& reading : read_()) Add(reading, families);
    return families;
  }

 private:
  static void Add(const Reading& reading, std::vector<prometheus::MetricFamily>& families) {
    const std::string name = kNamePrefix + reading.series.name;
    auto family = std::ranges::find(families, name, &prometheus::MetricFamily::name);
    if (family == families.end()) {
      const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter
                                                 : prometheus::MetricType::Gauge;
      family = families.insert(
          family, {.name = name, .help = reading.series.help, .type = type, .metric = {}});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.counter.value = metric.gauge.value = reading.value;
    for (const auto& [label, value] : reading.series.labels) {
      metric.label.push_back({.name = label, .value = CleanText(value, kMostLabelBytes)});
    }
  }

  std::function<std::vector<Reading>()> read_;
};

}  // namespace

struct Endpoint::State {
  std::shared_ptr<prometheus::Collectable> readings;
  std::unique_ptr<prometheus::Exposer> exposer;
};

Endpoint::Endpoint(const std::string& address, std::function<std::vector<Reading>()> read)
    : state_(std::make_unique<State>()) {
  RequireHostAndPort(address);
  CivetCallbacks callbacks;
  callbacks.begin_request = AnswerProbe;
  try {
    // A few threads, so that a silent client does not hold up a probe.
    state_->exposer = std::make_unique<prometheus::Exposer>(
        std::vector<std::string>{"listening_ports", address, "num_threads", "4",
                                 "request_timeout_ms", "5000"},
        &callbacks);
  } catch (const std::exception&) {
    throw Error(Error::Code::kFailedPrecondition,
                "cannot serve metrics on " + address + ": it is in use, or not this machine's");
  }
  state_->readings = std::make_shared<Readings>(std::move(read));
  state_->exposer->RegisterCollectable(state_->readings);
  state_->exposer->RegisterCollectable(ProcessRegistry());
  address_ = address.substr(0, address.rfind(':') + 1) +
             std::to_string(state_->exposer->GetListeningPorts().at(0));
}

Endpoint::~Endpoint() = default;

void SetReady(bool is_ready) { process_is_ready = is_ready; }

}  // namespace tunefleet::metrics
