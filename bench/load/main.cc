#include <absl/synchronization/mutex.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "bench/load/stand_ins.h"
#include "bench/load/stored_trials.h"
#include "bench/service/own_server.h"
#include "client/connection/tuning_client.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"
#include "platform/system/open_files.h"
#include "platform/system/temp_dir.h"
#include "server/postgres/private_postgres.h"

namespace tunefleet::bench {
namespace {

constexpr int kBusyAgents = 64;
constexpr int kSubmitters = 10;

struct LoadSizes {
  int agents = 1000;
  std::int64_t trials = 30'000;
  std::int64_t jobs = 1000;
  std::int64_t queued = 10'000;
  std::int64_t stored = 100'000;
  int rounds = 3;
  std::int64_t slow_trials = 2000;
};

// A million configs, on a workload that no earlier job had.
v1::Job NewJob(const std::string& strategy, std::int64_t trials) {
  static std::int64_t jobs = 0;
  v1::Job job;
  v1::Kernel& kernel = *job.mutable_kernel();
  kernel.add_sources("k.c");
  kernel.add_files()->set_path("k.c");
  kernel.mutable_files(0)->set_content("void k(float* y) {}");
  kernel.set_entry("k");
  kernel.set_language("c");
  v1::Argument& output = *job.add_arguments();
  output.set_name("y");
  output.set_type("float32");
  output.set_size("n");
  output.set_access(v1::ACCESS_WRITE);
  *job.add_workloads()->mutable_values() = ToProto(Values{{"n", ++jobs}});
  for (const char* name : {"block_x", "block_y", "tile_x", "tile_y", "unroll", "vector"}) {
    v1::Parameter& parameter = *job.add_parameters();
    parameter.set_name(name);
    for (std::int64_t x = 0; x < 10; ++x) *parameter.add_values() = ToProto(Value(x));
  }
  job.mutable_search()->set_strategy(strategy);
  job.mutable_search()->set_max_trials(trials);
  return job;
}

std::vector<v1::JobStatus> Submit(client::TuningClient& client, const std::string& strategy,
                                  std::int64_t trials, std::int64_t jobs) {
  std::vector<v1::JobStatus> statuses;
  for (std::int64_t job = 0; job < jobs; ++job) {
    v1::SubmitJobRequest request;
    *request.mutable_job() = NewJob(strategy, (trials + job) / jobs);
    request.set_submitter(std::to_string(job % kSubmitters));
    statuses.push_back(client.SubmitJob(request));
  }
  return statuses;
}

// The seconds from the first submission to the last end, watched as `tunectl submit` watches.
double Tune(const OwnServer& server, const std::string& strategy, std::int64_t trials,
            std::int64_t jobs = 1) {
  client::Connection connection({.address = server.address()});
  client::TuningClient client(connection);
  const auto start = std::chrono::steady_clock::now();
  std::vector<v1::JobStatus> statuses = Submit(client, strategy, trials, jobs);
  for (v1::JobStatus& status : statuses) {
    client.WatchJob(status.id(), [&](const v1::JobStatus& latest) { status = latest; }, {});
    if (status.state() != v1::JOB_STATE_SUCCEEDED) {
      throw Error(Error::Code::kInternal, "a job went wrong: " + status.ShortDebugString());
    }
    trials -= status.trials().measured();
  }
  if (trials != 0) throw Error(Error::Code::kInternal, "not every trial was measured");
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A database with a server of its own.
struct Site {
  Site(const server::PrivatePostgres& postgres, const std::filesystem::path& folder,
       const std::string& name)
      : database(Create(postgres, name)), server(database.url(), folder / (name + ".log")) {}

  static std::string Create(const server::PrivatePostgres& postgres, const std::string& name) {
    server::Connection(postgres.ConnectionString()).Execute("CREATE DATABASE " + name);
    return postgres.ConnectionString(name);
  }

  // Leaves as many trials stored as there were.
  [[nodiscard]] double TrialsPerSecond(const LoadSizes& sizes, std::int64_t jobs = 1) {
    const std::int64_t latest = ReadLatestTrialId(database);
    const double seconds = Load(sizes.agents, sizes.trials, jobs);
    DeleteTrialsAfter(database, latest);
    return static_cast<double>(sizes.trials) / seconds;
  }

  void Store(std::int64_t trials) {
    std::ignore = Load(kBusyAgents, std::min<std::int64_t>(trials, 10'000), 1);
    MultiplyTrials(database, trials);
  }

  [[nodiscard]] double Load(int agents, std::int64_t trials, std::int64_t jobs) const {
    const StandIns stand_ins(server.address(), {.agents = agents});
    const double seconds = Tune(server, "brute_force", trials, jobs);
    std::ignore = stand_ins.ReadOccupancy();
    return seconds;
  }

  server::Database database;
  OwnServer server;
};

double MedianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void CompareRates(Site& small, Site& large, const LoadSizes& sizes) {
  small.Store(sizes.stored);
  large.Store(10 * sizes.stored);
  fmt::print("Trials a second, from {} agents that answer at once, over {} trials:\n", sizes.agents,
             sizes.trials);
  fmt::print("{:>18}{:>11} stored{:>11} stored{:>13} jobs\n", "PostgreSQL alone", sizes.stored,
             10 * sizes.stored, sizes.jobs);
  std::vector<double> splits;
  std::vector<double> shares;
  std::vector<double> growths;
  for (int round = 0; round < sizes.rounds; ++round) {
    const double alone = TimePlainInserts(small.database, std::chrono::seconds(2));
    const double with_few = small.TrialsPerSecond(sizes);
    const double with_many = large.TrialsPerSecond(sizes);
    const double in_jobs = small.TrialsPerSecond(sizes, sizes.jobs);
    fmt::print("{:18.0f}{:18.0f}{:18.0f}{:18.0f}\n", alone, with_few, with_many, in_jobs);
    splits.push_back(in_jobs / with_few);
    shares.push_back(with_few / alone);
    growths.push_back(with_many / with_few);
  }
  fmt::print("median share of PostgreSQL's own rate: {:.1f}%\n", 100 * MedianOf(shares));
  fmt::print("median rate with ten times as many stored: {:.2f} times\n", MedianOf(growths));
  fmt::print("median rate in {} jobs: {:.2f} times that in one\n", sizes.jobs, MedianOf(splits));
  fmt::print("the server's memory peaked at {} MiB\n",
             std::max(small.server.PeakMemoryMib(), large.server.PeakMemoryMib()));
  const server::Row size = large.database.Transact([](server::Transaction& tx) {
    return tx.Query("SELECT pg_database_size(current_database()) / count(*) AS bytes FROM trials")
        .at(0);
  });
  fmt::print("a stored trial takes {} bytes\n", size.Int("bytes"));
}

void KeepBusy(const Site& site, std::int64_t trials) {
  const StandIns stand_ins(site.server.address(),
                           {.agents = kBusyAgents, .trial_time = std::chrono::seconds(1)});
  const double seconds = Tune(site.server, "auto", trials);
  const Occupancy occupancy = stand_ins.ReadOccupancy();
  fmt::print(
      "{} agents with {} one-second trials under auto were {:.1f}% busy from the baseline's report"
      " to the last trial's, and {:.1f}% from the submission to the end of the final\n",
      kBusyAgents, trials, 100 * (occupancy.busy / occupancy.span) / kBusyAgents,
      100 * static_cast<double>(trials) / seconds / kBusyAgents);
}

// Until the last job has been told to wait, and so has been read by the planner.
void HoldQueue(const Site& site, const LoadSizes& sizes) {
  const StandIns stand_ins(site.server.address(),
                           {.agents = sizes.agents, .trial_time = std::chrono::seconds(10)});
  client::Connection connection({.address = site.server.address()});
  client::TuningClient client(connection);
  v1::JobStatus last = Submit(client, "auto", 200 * sizes.queued, sizes.queued).back();
  while (last.state() == v1::JOB_STATE_QUEUED && last.waiting_for().empty()) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    last = client.GetJob(last.id()).status();
  }
  fmt::print("with {} agents and {} queued jobs under auto, the server peaked at {} MiB\n",
             sizes.agents, sizes.queued, site.server.PeakMemoryMib());
}

int RunLoadBench(const LoadSizes& sizes) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As in the programs.
  RaiseOpenFileLimit();
  TempDir folder("tunefleet-bench", "/tmp");
  folder.RemoveEvenIfKilled();
  const server::PrivatePostgres postgres(folder.path() / "data");
  Site small(postgres, folder.path(), "small");
  Site large(postgres, folder.path(), "large");
  if (sizes.rounds > 0) CompareRates(small, large, sizes);
  if (sizes.slow_trials > 0) KeepBusy(large, sizes.slow_trials);
  if (sizes.queued > 0) HoldQueue(Site(postgres, folder.path(), "queue"), sizes);
  return kExitDone;
}

int Main(int argc, char** argv) {
  LoadSizes sizes;
  Command program("load_bench",
                  "Loads a server and database of its own with stand-in agents, on loopback.");
  program.Option("--agents", "N", sizes.agents, "For the rates (default: 1000)").Within(1);
  program.Option("--trials", "N", sizes.trials, "In each round (default: 30000)").Within(1, 1e6);
  program.Option("--jobs", "N", sizes.jobs, "That share as many again (default: 1000)").Within(1);
  program.Option("--queued", "N", sizes.queued, "Jobs for the memory; 0 for none (default: 10000)")
      .Within(0, 1e6);
  program
      .Option("--stored", "N", sizes.stored,
              "Trials in the smaller database; the larger has ten times as many (default: 100000)")
      .Within(16, 1e8);
  program.Option("--rounds", "N", sizes.rounds, "Of the rates; 0 for none (default: 3)").Within(0);
  program
      .Option("--slow-trials", "N", sizes.slow_trials,
              "One-second trials for 64 agents; 0 for none (default: 2000)")
      .Within(0, 1e6);
  program.OnRun([&] { return RunLoadBench(sizes); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
