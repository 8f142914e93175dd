#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "bench/lookup/calls.h"
#include "bench/lookup/catalogue.h"
#include "bench/service/own_server.h"
#include "client/connection/lookup_client.h"
#include "client/lib/answer.h"
#include "client/lib/include/tunefleet/c.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"
#include "platform/system/temp_dir.h"
#include "server/postgres/private_postgres.h"
#include "server/store/migrate.h"

namespace tunefleet::bench {
namespace {

struct Sizes {
  std::int64_t bests = 100'000;
  int seconds = 15;
  int start_ups = 10'000;
};

double MillisecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

// Through libtunefleet's own code, which connects anew for each, with its default deadline.
bool StartUps(const std::string& address, const Sizes& sizes, const std::filesystem::path& cache) {
  constexpr int kAtOnce = 16;
  std::vector<double> times_ms(sizes.start_ups);
  std::atomic<int> next = 0;
  std::atomic<int> served = 0;
  const auto start_up = [&](int i) {
    const v1::GetBestConfigRequest request = RequestForBest(i % 100 % sizes.bests, /*exact=*/true);
    library::Query query;
    query.kernel = request.kernel_hash();
    query.workload = FromProto(request.workload());
    query.target = {.device = request.target().device(),
                    .toolkit = request.target().toolkit(),
                    .limits = FromProto(request.target().limits())};
    query.server = address;
    query.cache_dir = cache;
    const auto start = std::chrono::steady_clock::now();
    if (library::FindAnswer(query).source == TUNEFLEET_SOURCE_SERVER) ++served;
    times_ms[i] = MillisecondsSince(start);
  };
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> programs(kAtOnce);
    for (std::jthread& program : programs) {
      program = std::jthread([&] {
        for (int i = next++; i < sizes.start_ups; i = next++) start_up(i);
      });
    }
  }
  std::ranges::sort(times_ms);
  fmt::print(
      "{} of {} start-ups answered by the server, {} at once, in {:.1f} s: median {:.1f} ms, "
      "slowest {:.1f} ms\n",
      served.load(), sizes.start_ups, kAtOnce, MillisecondsSince(start) / 1000,
      times_ms[times_ms.size() / 2], times_ms.back());
  return served == sizes.start_ups;
}

void NewBests(const std::string& address, server::Database& database, std::int64_t first) {
  constexpr int kNewBests = 50;
  client::Connection connection({.address = address});
  double slowest_ms = 0;
  for (std::int64_t number = first; number < first + kNewBests; ++number) {
    v1::GetBestConfigRequest request = RequestForBest(number, /*exact=*/true);
    request.add_accept(v1::MATCH_EXACT);
    PublishNumberedBest(database, number);
    const auto committed = std::chrono::steady_clock::now();
    while (!client::LookupClient(connection).GetBestConfig(request)) {
      if (MillisecondsSince(committed) > 60'000) {
        throw Error(Error::Code::kInternal, "a new best is not served");
      }
    }
    slowest_ms = std::max(slowest_ms, MillisecondsSince(committed));
  }
  fmt::print("the slowest of {} new bests was served {:.1f} ms after its commit\n", kNewBests,
             slowest_ms);
}

int RunLookupBench(const Sizes& sizes) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  TempDir folder("tunefleet-bench", "/tmp");
  folder.RemoveEvenIfKilled();
  const server::PrivatePostgres postgres(folder.path() / "data");
  server::Database database(postgres.ConnectionString());
  Migrate(database);
  StoreBests(database, sizes.bests);

  const auto start = std::chrono::steady_clock::now();
  const OwnServer server(database.url(), folder.path() / "server.log");
  const std::string& address = server.address();
  fmt::print("the server loaded {} bests in {:.1f} s\n", sizes.bests,
             MillisecondsSince(start) / 1000);

  CompareWithEmptyCall(address, server.pid(), sizes.bests, sizes.seconds);
  const bool all_served = StartUps(address, sizes, folder.path() / "answers");
  NewBests(address, database, sizes.bests);
  fmt::print("the server's memory peaked at {} MiB\n", server.PeakMemoryMib());
  return all_served ? kExitDone : kExitFailed;
}

int Main(int argc, char** argv) {
  Sizes sizes;
  Command program("lookup_bench",
                  "Times GetBestConfig beside an empty call, on a server and database of its own.");
  program.Option("--bests", "N", sizes.bests, "How many to store (default: 100000)").Within(1);
  program.Option("--seconds", "N", sizes.seconds, "For each comparison (default: 15)").Within(1);
  program.Option("--start-ups", "N", sizes.start_ups, "New connections (default: 10000)").Within(1);
  program.OnRun([&] { return RunLookupBench(sizes); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
