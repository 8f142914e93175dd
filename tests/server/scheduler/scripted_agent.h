#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "server/scheduler/scheduler.h"
#include "tests/server/scheduler/jobs.h"

namespace tunefleet::server {

// What a test is asked for each config and workload of a lease.
struct Question {
  std::int64_t x = 0;
  std::int64_t n = 0;
  bool in_final = false;
};

// A time, a TrialStatus times -1, or one of these.
inline constexpr double kDisagrees = -100;
inline constexpr double kReferenceCrashed = -101;
using Script = std::function<double(const Question&)>;

struct AgentExtras {
  std::string toolkit = "gcc 1";
  // May change what the script has made of a config and workload.
  std::function<void(const Question&, const Values& config, v1::Measurement&)> amend{};
  // The version of a header that all configs read. Empty if there is none.
  std::string header{};
  // It does not answer further ones.
  int most_finals = 1000;
  int most_trials = 1'000'000;
};

// The agent's side of the protocol, with the times of a script. A card that is `slowness` times
// slower takes so much longer for everything.
class ScriptedAgent {
 public:
  ScriptedAgent(Scheduler& scheduler, const std::string& card, Script script, double slowness = 1,
                int slots = 2, const AgentExtras& extras = {})
      : dispatcher_(scheduler.dispatcher()),
        script_(std::move(script)),
        extras_(extras),
        slowness_(slowness) {
    auto request = Parse<v1::WorkRequest>(R"(hello { host: "node" allow: "cpu" devices {
        target { device: "model" architecture: "cpu" backend: "host" } languages: "c" driver: "1" } })");
    request.mutable_hello()->mutable_devices(0)->mutable_target()->set_toolkit(extras.toolkit);
    static std::atomic<int> count = 0;
    request.mutable_hello()->set_agent_id(std::to_string(count++));
    request.mutable_hello()->mutable_devices(0)->set_uuid(card);
    request.mutable_hello()->mutable_devices(0)->set_slots(slots);
    dispatcher_.Receive(stream_, request);
    std::unique_lock lock(inbox_->mutex);
    inbox_->wake.wait(lock, [this] { return !inbox_->responses.empty(); });
    thread_ = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  }
  ScriptedAgent(const ScriptedAgent&) = delete;
  ScriptedAgent& operator=(const ScriptedAgent&) = delete;

  ~ScriptedAgent() {
    thread_ = {};
    dispatcher_.Receive(stream_, Parse<v1::WorkRequest>("goodbye {}"));
    std::unique_lock lock(inbox_->mutex);
    inbox_->wake.wait(lock, [this] { return inbox_->ended; });
  }

  [[nodiscard]] int finals() const { return finals_; }
  [[nodiscard]] int trial_leases() const { return trial_leases_; }
  // Of the jobs that it has had leases of and has not heard the end of.
  [[nodiscard]] int jobs_open() const { return jobs_open_; }

 private:
  struct Inbox final : AgentLink {
    void Send(std::vector<v1::WorkResponse> batch) override {
      const std::scoped_lock lock(mutex);
      responses.insert(responses.end(), batch.begin(), batch.end());
      wake.notify_all();
    }
    void End(const std::optional<Error>& /*error*/) override {
      const std::scoped_lock lock(mutex);
      ended = true;
      wake.notify_all();
    }

    std::mutex mutex;
    std::condition_variable_any wake;
    std::deque<v1::WorkResponse> responses;
    bool ended = false;
  };

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(inbox_->mutex);
    while (inbox_->wake.wait(lock, stop, [this] { return !inbox_->responses.empty(); }) &&
           !stop.stop_requested()) {
      const v1::WorkResponse response = std::move(inbox_->responses.front());
      inbox_->responses.pop_front();
      lock.unlock();
      if (response.has_lease()) jobs_.insert(response.lease().job_id());
      jobs_.erase(response.job_ended());
      jobs_open_ = static_cast<int>(jobs_.size());
      if (response.has_lease() &&
          (!response.lease().has_final() || ++finals_ <= extras_.most_finals) &&
          (!response.lease().has_trial() || ++trial_leases_ <= extras_.most_trials)) {
        dispatcher_.Receive(stream_, Answer(response.lease()));
      }
      lock.lock();
    }
  }

  v1::WorkRequest Answer(const v1::Lease& lease) {
    v1::WorkRequest request;
    *request.mutable_report()->mutable_lease() = lease.id();
    auto configs = lease.final().contenders();
    if (lease.has_trial()) *configs.Add() = lease.trial().config();
    for (const v1::Config& config : configs) {
      v1::Outcome& outcome = *request.mutable_report()->add_outcomes();
      for (int w = 0; w < lease.workloads_size(); ++w)
        *outcome.add_measurements() = Time(lease, config, w);
    }
    if (!extras_.header.empty()) AddHeader(lease, *request.mutable_report());
    return request;
  }

  void AddHeader(const v1::Lease& lease, v1::Report& report) const {
    for (const v1::NodeInputs& inputs : lease.input_check().inputs()) {
      report.add_unchanged(inputs.searches(0).files(0).digest() == extras_.header);
    }
    if (lease.has_input_check()) return;
    report.mutable_inputs()->add_searches()->add_files()->set_digest(extras_.header);
    for (const v1::Outcome& outcome : report.outcomes()) {
      if (outcome.measurements(0).status() != v1::TRIAL_STATUS_COMPILE_ERROR) continue;
      report.mutable_inputs()->set_lacking(true);
    }
  }

  v1::Measurement Time(const v1::Lease& lease, const v1::Config& config, int w) {
    const auto& workload = lease.workloads(w).values();
    const Question question = {.x = config.values().at("x").int_value(),
                               .n = workload.empty() ? 0 : workload.at("n").int_value(),
                               .in_final = lease.has_final()};
    const double time_ms = script_(question);
    v1::Measurement measurement;
    measurement.set_status(time_ms > 0 ? v1::TRIAL_STATUS_OK
                                       : static_cast<v1::TrialStatus>(-time_ms));
    if (time_ms == kDisagrees) measurement.set_status(v1::TRIAL_STATUS_WRONG_RESULT);
    if (time_ms == kReferenceCrashed) measurement.set_status(v1::TRIAL_STATUS_CRASHED);
    measurement.set_disagrees(time_ms == kDisagrees);
    measurement.set_blameless(time_ms == kReferenceCrashed);
    measurement.set_time_ms(time_ms * slowness_);
    measurement.mutable_samples_ms()->Resize(20, measurement.time_ms());
    if (lease.has_baseline()) measurement.set_baseline_ms(lease.baseline().time_ms(w) * slowness_);
    if (extras_.amend) extras_.amend(question, FromProto(config.values()), measurement);
    return measurement;
  }

  Dispatcher& dispatcher_;
  Script script_;
  AgentExtras extras_;
  double slowness_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Dispatcher::StreamId stream_ = dispatcher_.Open(inbox_);
  std::atomic<int> finals_ = 0;
  std::atomic<int> trial_leases_ = 0;
  std::set<std::int64_t> jobs_;
  std::atomic<int> jobs_open_ = 0;
  std::jthread thread_;
};

}  // namespace tunefleet::server
