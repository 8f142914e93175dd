#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "client/formats/job_file.h"
#include "core/job/job_rules.h"
#include "server/lookup/lookups.h"
#include "server/store/revokes.h"
#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {

// A job of a host kernel with the parameters T and x, and the workload value n.
struct Spec {
  [[nodiscard]] v1::Job Job() const {
    const std::string text = fmt::format(
        R"(
name: {}
kernel: {{source: "{}", language: c, entry: k}}
parameters: {{T: [{}], x: [{}]}}
constraints: [{}]
workloads: {{n: [{}]}}
winner: {}
targets: [{}]
arguments: [{{name: y, type: T, size: {}, access: write}}]
verify: {}
{}
)",
        name, source, type, fmt::join(x, ", "), divides ? "n % x == 0" : "", fmt::join(n, ", "),
        shared ? "shared" : "per_workload", toolkit, size, verify, more);
    return client::ParseJobFile(text, "job.yaml").job;
  }

  [[nodiscard]] bool Allows(std::int64_t config, std::int64_t workload) const {
    return std::ranges::count(x, config) > 0 && (!divides || workload % config == 0);
  }

  std::string owner = "alice";
  std::string name = "scale";
  std::string type = "float";
  std::vector<std::int64_t> x = {1, 2, 8};
  bool divides = false;
  std::vector<std::int64_t> n = {64};
  bool shared = false;
  std::string size = "n";
  std::string verify = R"({reference: {source: "void r() {}", language: c, entry: r}})";
  std::string toolkit = "gcc 1";
  bool remeasure = false;
  std::string more{};  // Further lines of the job file.
  std::string source = "void k() {}";
};

class LookupsFixture : public SchedulerTest {
 protected:
  // Whether a config is right on a workload. The agents call these two.
  virtual bool IsRight(const Values& config, std::int64_t n, const std::string& toolkit) = 0;
  virtual double TimeOf(const Question& q) { return 8.0 / static_cast<double>(q.x); }

  // As real ones do, it checks finalists on the sizes beside theirs that the constraints allow.
  std::unique_ptr<ScriptedAgent> StartAgent(const std::string& toolkit) {
    const auto amend = [this, toolkit](const Question& q, const Values& config,
                                       v1::Measurement& measurement) {
      const std::scoped_lock lock(mutex);
      const auto status_on = [&](std::int64_t n) {
        return running.verify == "false" || IsRight(config, n, toolkit)
                   ? v1::TRIAL_STATUS_OK
                   : v1::TRIAL_STATUS_WRONG_RESULT;
      };
      measurement.set_status(status_on(q.n));
      measurement.set_disagrees(measurement.status() != v1::TRIAL_STATUS_OK);
      if (!q.in_final || measurement.disagrees() || running.verify == "false") return;
      measurement.set_unverified(unverified);
      for (const std::int64_t n : {q.n - 1, q.n + 1}) {
        if (!checks_neighbours || (running.divides && n % q.x != 0)) continue;
        v1::NeighbourCheck& check = *measurement.add_neighbours();
        (*check.mutable_workload())["n"].set_int_value(n);
        check.set_status(status_on(n));
      }
    };
    return std::make_unique<ScriptedAgent>(
        *server, "card", [this](const Question& q) { return TimeOf(q); }, 1, 8,
        AgentExtras{.toolkit = toolkit, .amend = amend});
  }

  std::int64_t Start(const Spec& spec) {
    {
      const std::scoped_lock lock(mutex);
      running = spec;
    }
    v1::SubmitJobRequest request;
    *request.mutable_job() = spec.Job();
    request.set_submitter(spec.owner);
    request.set_remeasure(spec.remeasure);
    request.set_queue(true);
    return SubmitJob(*database, server->server_id(), request).id();
  }

  v1::JobStatus Submitted(const Spec& spec) {
    v1::JobStatus job = Await(Start(spec));
    lookups.CatchUp();
    return job;
  }

  static v1::GetBestConfigRequest ByHash(const Spec& spec, std::int64_t n) {
    v1::GetBestConfigRequest request;
    request.set_kernel_hash(Plan(spec.Job()).kernel_hash());
    request.mutable_target()->set_device("model");
    request.mutable_target()->set_toolkit(spec.toolkit);
    (*request.mutable_workload())["n"].set_int_value(n);
    request.set_browsing(true);
    return request;
  }

  static v1::GetBestConfigRequest ByName(const Spec& spec, std::int64_t n) {
    v1::GetBestConfigRequest request = ByHash(spec, n);
    request.set_job_name(spec.name);
    return request;
  }

  static v1::GetBestConfigRequest ByFile(const Spec& spec, std::int64_t n) {
    v1::GetBestConfigRequest request = ByHash(spec, n);
    *request.mutable_job() = RulesOf(spec.Job());
    return request;
  }

  // Without an answer, `refusal` says why.
  std::optional<v1::GetBestConfigResponse> Ask(const v1::GetBestConfigRequest& request) {
    EXPECT_TRUE(lookups.AwaitLoaded(std::chrono::seconds(120)));
    try {
      v1::GetBestConfigResponse response;
      response.ParseFromString(lookups.Find(request));
      return response;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Error::Code::kNotFound) << error.what();
      refusal = error.what();
      return std::nullopt;
    }
  }

  // Throws Error.
  v1::BestRevision Revoke(const v1::Best& best, const std::string& who, bool undo = false) {
    v1::RevokeBestRequest request;
    v1::BestKey& key = *request.mutable_key();
    key.set_kernel_hash(best.kernel_hash());
    key.set_device(best.target().device());
    key.set_toolkit(best.target().toolkit());
    *key.mutable_workload() = best.workload();
    key.set_best_id(best.id());
    request.set_revision(best.revision() + (undo ? 1 : 0));
    request.set_undo(undo);
    v1::BestRevision revision = database->Transact(
        [&](Transaction& tx) { return RevokeBest(tx, request, {who, who == "admin"}); });
    lookups.CatchUp();
    return revision;
  }

  Lookups lookups{*database};
  std::string refusal;

  std::mutex mutex;  // The agents hold it while they read these, and while they call IsRight.
  Spec running;
  bool checks_neighbours = true;
  std::string unverified;
};

}  // namespace tunefleet::server
