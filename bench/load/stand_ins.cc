#include "bench/load/stand_ins.h"

#include <grpcpp/alarm.h>
#include <grpcpp/create_channel.h>

#include <atomic>
#include <cmath>
#include <deque>
#include <functional>
#include <latch>
#include <list>
#include <mutex>
#include <thread>

#include "core/base/error.h"
#include "core/base/random.h"
#include "platform/system/host.h"
#include "tunefleet/v1/agent_service.grpc.pb.h"

namespace tunefleet::bench {
namespace stand_in {

using Clock = std::chrono::steady_clock;
using Event = std::function<void(bool ok)>;

constexpr int kSamples = 16;
constexpr std::chrono::seconds kHeartbeatPeriod(3);

// A bowl, with 2% of noise.
v1::Measurement Measure(const v1::Config& config, Random& random) {
  double time_ms = 1;
  for (const auto& [name, value] : config.values()) {
    time_ms += std::pow(static_cast<double>(value.int_value() - 3), 2) / 50;
  }
  v1::Measurement measurement;
  measurement.set_status(v1::TRIAL_STATUS_OK);
  for (int count = 0; count < kSamples; ++count) {
    measurement.add_samples_ms(time_ms * (0.99 + static_cast<double>(random.Next() % 2000) / 1e5));
  }
  measurement.set_sample_count(kSamples);
  measurement.set_time_ms(time_ms);
  measurement.set_time_low_ms(time_ms * 0.995);
  measurement.set_time_high_ms(time_ms * 1.005);
  measurement.set_compile_ms(500);
  (*measurement.mutable_metrics())["registers"] = 32;
  return measurement;
}

// What the agents share. One thread runs them all.
struct Fleet {
  explicit Fleet(const StandInOptions& options) : options(options) {}

  StandInOptions options;
  grpc::CompletionQueue queue;
  Random random{1};
  std::latch welcomed{options.agents};
  std::latch ended{options.agents};
  std::atomic<bool> leaving = false;
  std::atomic<bool> broken = false;

  std::mutex mutex;
  std::optional<Clock::time_point> first_report;
  Occupancy occupancy;
};

class Agent {
 public:
  Agent(Fleet& fleet, const std::string& address, int number) : fleet_(fleet) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    stub_ = v1::AgentService::NewStub(
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
    v1::Hello& hello = *unsent_.emplace_back().mutable_hello();
    hello.set_agent_id(RandomId());
    hello.set_host("node" + std::to_string(number));
    v1::Device& device = *hello.add_devices();
    device.mutable_target()->set_device("Stand-in");
    device.mutable_target()->set_toolkit("gcc 12.2.0");
    device.mutable_target()->set_backend("host");
    device.set_uuid(RandomId());
    device.set_driver("1.0");
    device.add_languages("c");
    device.set_slots(fleet.options.slots);
    hello.add_allow("cpu");
    stream_ = stub_->PrepareAsyncWork(&context_, &fleet.queue);
    stream_->StartCall(&on_started_);
  }

 private:
  // What is ready together goes out together.
  void WriteNext() {
    if (unsent_.empty() || has_ended_ || std::exchange(writing_, true)) return;
    grpc::WriteOptions options;
    if (unsent_.size() > 1) options.set_buffer_hint();
    stream_->Write(unsent_.front(), options, &on_written_);
    unsent_.pop_front();
  }

  void OnRead(bool ok) {
    if (!ok) {
      if (!fleet_.leaving) fleet_.broken = true;
      if (!was_welcomed_) fleet_.welcomed.count_down();
      has_ended_ = true;
      stream_->Finish(&status_, &on_finished_);
      return;
    }
    if (incoming_.has_welcome() && !std::exchange(was_welcomed_, true)) {
      fleet_.welcomed.count_down();
    }
    if (incoming_.has_lease()) leases_.push_back(std::move(*incoming_.mutable_lease()));
    if (incoming_.has_lease() && leases_.size() == 1) StartLease();
    WriteNext();
    stream_->Read(&incoming_, &on_read_);
  }

  void StartLease() {
    v1::WorkRequest request;
    *request.mutable_started() = leases_.front().id();
    unsent_.push_back(std::move(request));
    start_time_ = Clock::now();
    if (fleet_.options.trial_time.count() == 0) return Report();
    work_.Set(&fleet_.queue, std::chrono::system_clock::now() + fleet_.options.trial_time,
              &on_worked_);
  }

  void Report() {
    const v1::Lease lease = std::move(leases_.front());
    leases_.pop_front();
    v1::WorkRequest request;
    v1::Report& report = *request.mutable_report();
    *report.mutable_lease() = lease.id();
    auto configs = lease.final().contenders();
    if (lease.has_trial()) *configs.Add() = lease.trial().config();
    for (const v1::Config& config : configs) {
      *report.add_outcomes()->add_measurements() = Measure(config, fleet_.random);
    }
    unsent_.push_back(std::move(request));
    if (!lease.has_trial()) return;
    const std::scoped_lock lock(fleet_.mutex);
    const Clock::time_point now = Clock::now();
    if (!fleet_.first_report) fleet_.first_report = now;
    fleet_.occupancy.span = now - *fleet_.first_report;
    fleet_.occupancy.busy += now - std::max(start_time_, *fleet_.first_report);
  }

  void Beat() {
    if (has_ended_) return;
    v1::WorkRequest request;
    if (fleet_.leaving) {
      request.mutable_goodbye();
    } else {
      request.mutable_heartbeat();
      beat_.Set(&fleet_.queue, std::chrono::system_clock::now() + kHeartbeatPeriod, &on_beat_);
    }
    unsent_.push_back(std::move(request));
    WriteNext();
  }

  Fleet& fleet_;
  std::unique_ptr<v1::AgentService::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::WorkRequest, v1::WorkResponse>> stream_;
  grpc::Status status_;
  grpc::Alarm work_;
  grpc::Alarm beat_;
  v1::WorkResponse incoming_;
  std::deque<v1::WorkRequest> unsent_;
  std::deque<v1::Lease> leases_;
  Clock::time_point start_time_;
  bool writing_ = false;
  bool was_welcomed_ = false;
  bool has_ended_ = false;

  Event on_started_ = [this](bool /*ok*/) {
    stream_->Read(&incoming_, &on_read_);
    Beat();
  };
  Event on_read_ = [this](bool ok) { OnRead(ok); };
  Event on_written_ = [this](bool ok) {
    writing_ = !ok;
    WriteNext();
  };
  Event on_worked_ = [this](bool /*ok*/) {
    Report();
    if (!leases_.empty()) StartLease();
    WriteNext();
  };
  Event on_beat_ = [this](bool /*ok*/) { Beat(); };
  Event on_finished_ = [this](bool /*ok*/) { fleet_.ended.count_down(); };
};

}  // namespace stand_in

struct StandIns::State {
  explicit State(const StandInOptions& options) : fleet(options) {}

  stand_in::Fleet fleet;
  std::list<stand_in::Agent> agents;
  std::jthread thread;
};

StandIns::StandIns(const std::string& address, const StandInOptions& options)
    : state_(std::make_unique<State>(options)) {
  for (int number = 0; number < options.agents; ++number) {
    state_->agents.emplace_back(state_->fleet, address, number);
  }
  state_->thread = std::jthread([this] {
    void* tag = nullptr;
    for (bool ok = false; state_->fleet.queue.Next(&tag, &ok);) {
      (*static_cast<stand_in::Event*>(tag))(ok);
    }
  });
  state_->fleet.welcomed.wait();
}

StandIns::~StandIns() {
  state_->fleet.leaving = true;
  state_->fleet.ended.wait();
  state_->fleet.queue.Shutdown();
}

Occupancy StandIns::ReadOccupancy() const {
  if (state_->fleet.broken) throw Error(Error::Code::kInternal, "an agent's stream has broken");
  const std::scoped_lock lock(state_->fleet.mutex);
  return state_->fleet.occupancy;
}

}  // namespace tunefleet::bench
