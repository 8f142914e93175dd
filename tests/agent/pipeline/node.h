#pragma once

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "agent/pipeline/pipeline.h"
#include "core/wire/values.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// True if `condition` comes to hold within a generous time.
inline bool Eventually(const std::function<bool()>& condition) {
  const Deadline deadline = DeadlineIn(std::chrono::minutes(2));
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return condition();
}

// A real pipeline on the host's C compiler, and the test in the server's place.
class NodeTest : public testing::Test, public Coordinator {
 protected:
  NodeTest() { std::filesystem::create_directory(scratch_); }

  void StartAgent(std::set<std::string> allow = {"cpu", "command"}) {
    pipeline_.reset();
    static const Discovery kFound = DiscoverDevices({.backend = "host", .language = "c"});
    const PipelineOptions options{.allow = std::move(allow),
                                  .compile_jobs = 2,
                                  .work_dir = home_.path(),
                                  .cache_dir = home_.path() / "cache",
                                  .lock_dir = home_.path(),
                                  .session_limit = session_limit_,
                                  .tidy_period = tidy_period_};
    std::vector<OfferedDevice> offers = more_devices_;
    offers.insert(offers.begin(), {kFound.devices.at(0), 4});
    pipeline_.emplace(options, offers, kFound.devices, scratch_, *this);
  }

  // The job of the leases that follow, whose one parameter is `p`.
  void SetJob(const std::string& text) {
    const std::scoped_lock guard(mutex_);
    job_id_ = std::ssize(jobs_) + 1;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &jobs_[job_id_]));
  }

  static v1::Config ConfigOf(std::int64_t p) {
    v1::Config config;
    *config.mutable_values() = ToProto(Values{{"p", p}});
    return config;
  }

  v1::Lease LeaseOn(const std::vector<Values>& workloads) {
    v1::Lease lease;
    lease.mutable_id()->set_id(++leases_);
    lease.set_job_id(job_id_);
    lease.set_device(device_);
    for (const Values& workload : workloads) {
      *lease.add_workloads()->mutable_values() = ToProto(workload);
    }
    return lease;
  }

  // The baseline is p=0.
  v1::LeaseId LeaseTrial(std::int64_t p, const Values& workload = {}) {
    v1::Lease lease = LeaseOn({workload});
    *lease.mutable_trial()->mutable_config() = ConfigOf(p);
    if (p != 0) *lease.mutable_baseline()->mutable_config() = ConfigOf(0);
    pipeline_->Accept(lease);
    return lease.id();
  }

  bool IsReported(const v1::LeaseId& lease) {
    const std::scoped_lock guard(mutex_);
    return reports_.contains(lease.id());
  }

  v1::Report AwaitReport(const v1::LeaseId& lease) {
    EXPECT_TRUE(Eventually([&] { return IsReported(lease); }));
    const std::scoped_lock guard(mutex_);
    return reports_.at(lease.id());
  }

  v1::Measurement Await(const v1::LeaseId& lease) {
    return AwaitReport(lease).outcomes(0).measurements(0);
  }

  v1::Measurement Trial(std::int64_t p, const Values& workload = {}) {
    return Await(LeaseTrial(p, workload));
  }

  void Start(const v1::LeaseId&, const std::stop_token&) override { ++starts_; }
  void Release(const v1::LeaseId&) override { ++releases_; }
  void SetOutOfService(int, const std::string& reason) override { in_service_ = reason.empty(); }

  void Finish(v1::Report report) override {
    const std::scoped_lock guard(mutex_);
    reports_[report.lease().id()] = report;
  }

  v1::Job FetchJob(std::int64_t id, const std::stop_token&) override {
    if (outages_-- > 0) throw Error(Error::Code::kUnavailable, "away");
    const std::scoped_lock guard(mutex_);
    return jobs_.at(id);
  }

  void FetchBlob(const std::string&, const std::function<void(std::string_view)>& take_piece,
                 const std::stop_token&) override {
    take_piece(blob_);
  }

  TempDir home_;
  const std::filesystem::path scratch_ = home_.path() / "scratch";
  std::chrono::milliseconds tidy_period_ = std::chrono::minutes(10);
  Footprint session_limit_ = PipelineOptions().session_limit;
  std::vector<OfferedDevice> more_devices_;
  std::string blob_;
  std::atomic<int> outages_ = 0;
  std::atomic<int> starts_ = 0;
  std::atomic<int> releases_ = 0;
  std::atomic<bool> in_service_ = true;
  std::int64_t job_id_ = 0;  // These two are those of the next lease.
  int device_ = 0;
  std::int64_t leases_ = 0;
  std::mutex mutex_;
  std::map<std::int64_t, v1::Job> jobs_;
  std::map<std::int64_t, v1::Report> reports_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace tunefleet::agent
