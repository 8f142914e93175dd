#include "bench/lookup/calls.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>
#include <vector>

#include "bench/lookup/catalogue.h"
#include "core/base/error.h"
#include "core/base/random.h"

namespace tunefleet::bench {
namespace {

constexpr std::chrono::milliseconds kTurn{50};

struct Caller {
  explicit Caller(const std::shared_ptr<grpc::Channel>& channel) : stub(channel) {}

  grpc::GenericStub stub;
  grpc::CompletionQueue queue;
};

// The client shares its cores with the server, so it encodes its requests beforehand and decodes
// no reply, unless `messages` is set. Each request accepts one kind of match, so OK means right.
struct CallKind {
  const char* name;
  std::string method = "/tunefleet.v1.LookupService/GetBestConfig";
  std::vector<std::string> requests{};
  std::vector<v1::GetBestConfigRequest> messages{};
  std::vector<double> latencies_us{};
  std::chrono::duration<double> time{};
  double server_cpu_us = 0;

  [[nodiscard]] bool Call(Caller& caller, std::size_t number) const {
    grpc::Slice bytes(messages.empty() ? requests[number % requests.size()]
                                       : messages[number % messages.size()].SerializeAsString());
    grpc::ClientContext context;
    grpc::ByteBuffer reply;
    grpc::Status status;
    const auto call =
        caller.stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&bytes, 1), &caller.queue);
    call->StartCall();
    call->Finish(&reply, &status, &status);
    void* tag = nullptr;
    bool is_done = false;
    if (!caller.queue.Next(&tag, &is_done) || !is_done || !status.ok()) {
      fmt::print(stderr, "{}\n", status.error_message());
      return false;
    }
    return messages.empty() || (reply.DumpToSingleSlice(&bytes).ok() &&
                                v1::GetBestConfigResponse().ParseFromArray(
                                    bytes.begin(), static_cast<int>(bytes.size())));
  }

  [[nodiscard]] double Percentile(double share) const {
    return latencies_us[static_cast<std::size_t>(share * static_cast<double>(latencies_us.size()))];
  }
  [[nodiscard]] double PerSecond() const {
    return static_cast<double>(latencies_us.size()) / time.count();
  }
};

double CpuTimeUs(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw Error(Error::Code::kInternal, "the server has ended");
  }
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

void TakeTurn(CallKind& kind, const std::vector<std::unique_ptr<Caller>>& callers, pid_t server) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::vector<double>> latencies_us(callers.size());
  std::atomic<std::size_t> next = kind.latencies_us.size();
  std::atomic<bool> failed = false;
  kind.server_cpu_us -= CpuTimeUs(server);
  const Clock::time_point start = Clock::now();
  {
    std::vector<std::jthread> clients;
    clients.reserve(callers.size());
    for (std::size_t i = 0; i < callers.size(); ++i) {
      clients.emplace_back([&, i] {
        for (auto sent = Clock::now(); sent < start + kTurn;) {
          if (!kind.Call(*callers[i], next++)) failed = true;
          const auto answered = Clock::now();
          latencies_us[i].push_back(
              std::chrono::duration<double, std::micro>(answered - sent).count());
          sent = answered;
        }
      });
    }
  }
  kind.time += Clock::now() - start;
  kind.server_cpu_us += CpuTimeUs(server);
  if (failed) throw Error(Error::Code::kInternal, fmt::format("a call failed: {}", kind.name));
  for (const auto& own : latencies_us) {
    kind.latencies_us.insert(kind.latencies_us.end(), own.begin(), own.end());
  }
}

}  // namespace

void CompareWithEmptyCall(const std::string& address, pid_t server, std::int64_t bests,
                          int seconds) {
  // A batch of no lookups goes through the same service and threads as a lookup does.
  std::array prepared = {CallKind{"empty", "/tunefleet.v1.LookupService/BatchGetBestConfigs", {""}},
                         CallKind{"exact"}, CallKind{"nearest"}, CallKind{"decoded"},
                         CallKind{"same"}};
  Random random(1);
  const auto any_request = [&](v1::Match match) {
    v1::GetBestConfigRequest request =
        RequestForBest(static_cast<std::int64_t>(random.Below(bests)), match == v1::MATCH_EXACT);
    request.add_accept(match);
    return request;
  };
  for (int i = 0; i < 20'000; ++i) {
    prepared[1].requests.push_back(any_request(v1::MATCH_EXACT).SerializeAsString());
    if (i < 5000) prepared[3].messages.push_back(any_request(v1::MATCH_EXACT));
    if (i >= 200) continue;
    // Only these are few enough for the server to remember its replies.
    prepared[4].requests.push_back(any_request(v1::MATCH_EXACT).SerializeAsString());
    // Each of these is a miss too, and is counted and stored as one.
    prepared[2].requests.push_back(any_request(v1::MATCH_NEAREST_WORKLOAD).SerializeAsString());
  }

  fmt::print("clients  call     p50_us  p99_us  per_sec  server_cpu_us  p99_ratio  rate_ratio\n");
  std::vector<std::unique_ptr<Caller>> callers;
  for (const std::size_t clients : {1, 8}) {
    while (callers.size() < clients) {
      grpc::ChannelArguments arguments;
      arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
      arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
      callers.push_back(std::make_unique<Caller>(
          grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments)));
    }
    std::array kinds = prepared;
    for (CallKind warm_up : prepared) TakeTurn(warm_up, callers, server);
    for (auto turns = std::chrono::seconds(seconds) / kTurn / std::ssize(kinds); turns > 0;
         --turns) {
      for (CallKind& kind : kinds) TakeTurn(kind, callers, server);
    }
    for (CallKind& kind : kinds) {
      std::ranges::sort(kind.latencies_us);
      fmt::print("{:>7}  {:<7}  {:>6.0f}  {:>6.0f}  {:>7.0f}  {:>13.0f}  {:>9.2f}  {:>10.2f}\n",
                 clients, kind.name, kind.Percentile(0.5), kind.Percentile(0.99), kind.PerSecond(),
                 kind.server_cpu_us / static_cast<double>(kind.latencies_us.size()),
                 kind.Percentile(0.99) / kinds[0].Percentile(0.99),
                 kind.PerSecond() / kinds[0].PerSecond());
    }
  }
}

}  // namespace tunefleet::bench
