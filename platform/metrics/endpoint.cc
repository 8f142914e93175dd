#include "platform/metrics/endpoint.h"

#include <microhttpd.h>
#include <netdb.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "core/base/error.h"
#include "core/base/text.h"
#include "platform/address/address.h"
#include "platform/metrics/process_readings.h"
#include "platform/metrics/registry.h"

namespace tunefleet::metrics {
namespace {

constexpr std::size_t kMostLabelBytes = 200;
constexpr unsigned kMostClients = 64;
constexpr unsigned kLongestSilenceS = 5;

std::atomic<bool> process_is_ready = false;

using ReadFunction = std::function<std::vector<Reading>()>;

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

void AddReading(const Reading& reading, std::vector<prometheus::MetricFamily>& families) {
  const std::string name = kNamePrefix + reading.series.name;
  auto family = std::ranges::find(families, name, &prometheus::MetricFamily::name);
  if (family == families.end()) {
    const auto type =
        name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    family = families.insert(
        family, {.name = name, .help = reading.series.help, .type = type, .metric = {}});
  }
  prometheus::ClientMetric& metric = family->metric.emplace_back();
  metric.counter.value = metric.gauge.value = reading.value;
  for (const auto& [label, value] : reading.series.labels) {
    metric.label.push_back({.name = label, .value = CleanText(value, kMostLabelBytes)});
  }
}

struct Page {
  unsigned status = MHD_HTTP_OK;
  std::string text;
};

Page PageAt(std::string_view path, const ReadFunction& read) try {
  if (path == "/readyz" && !process_is_ready) return {MHD_HTTP_SERVICE_UNAVAILABLE, "not ready\n"};
  if (path == "/readyz" || path == "/healthz") return {MHD_HTTP_OK, "ok\n"};
  if (path != "/metrics") return {MHD_HTTP_NOT_FOUND, "not found\n"};
  std::vector<prometheus::MetricFamily> families = ProcessRegistry()->Collect();
  for (const Reading& reading : ReadProcess()) AddReading(reading, families);
  for (const Reading& reading : read()) AddReading(reading, families);
  return {MHD_HTTP_OK, prometheus::TextSerializer().Serialize(families)};
} catch (const std::exception&) {
  return {MHD_HTTP_INTERNAL_SERVER_ERROR, "the metrics cannot be read\n"};
}

MHD_Result AnswerRequest(void* read, MHD_Connection* connection, const char* path,
                         const char* /*method*/, const char* /*version*/, const char* /*body*/,
                         std::size_t* /*body_bytes*/, void** /*request*/) {
  Page page = PageAt(path, *static_cast<const ReadFunction*>(read));
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(page.text.size(), page.text.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
  return MHD_queue_response(connection, page.status, response.get());
}

// Null if it cannot listen. Each client has a thread, so that a slow scrape holds up no probe.
MHD_Daemon* StartHttpServer(const std::string& host, const std::string& port, ReadFunction& read) {
  addrinfo wanted{};
  wanted.ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) != 0) return nullptr;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
  if (found->ai_family == AF_INET6) flags |= MHD_USE_IPv6;
  return MHD_start_daemon(flags, 0, nullptr, nullptr, AnswerRequest, &read, MHD_OPTION_SOCK_ADDR,
                          found->ai_addr, MHD_OPTION_CONNECTION_LIMIT, kMostClients,
                          MHD_OPTION_CONNECTION_TIMEOUT, kLongestSilenceS, MHD_OPTION_END);
}

}  // namespace

struct Endpoint::State {
  ReadFunction read;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon{nullptr, MHD_stop_daemon};
};

Endpoint::Endpoint(const std::string& address, ReadFunction read)
    : state_(std::make_unique<State>()) {
  RequireHostAndPort(address);
  const std::size_t colon = address.rfind(':');
  state_->read = std::move(read);
  state_->daemon.reset(StartHttpServer(ParseAddress(address.substr(0, colon)).host,
                                       address.substr(colon + 1), state_->read));
  if (!state_->daemon) {
    throw Error(Error::Code::kFailedPrecondition,
                "cannot serve metrics on " + address + ": it is in use, or not this machine's");
  }
  address_ =
      address.substr(0, colon + 1) +
      std::to_string(MHD_get_daemon_info(state_->daemon.get(), MHD_DAEMON_INFO_BIND_PORT)->port);
}

Endpoint::~Endpoint() = default;

void SetReady(bool is_ready) { process_is_ready = is_ready; }

}  // namespace tunefleet::metrics
