#include "agent/connection/outbox.h"

#include <gmock/gmock.h>

#include <future>

namespace tunefleet::agent {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Clock = std::chrono::steady_clock;

v1::LeaseId Id(int id, int epoch = 1) {
  v1::LeaseId lease;
  lease.set_id(id);
  lease.set_epoch(epoch);
  return lease;
}

v1::Report ReportOn(int id) {
  v1::Report report;
  *report.mutable_lease() = Id(id);
  return report;
}

v1::Hello OneDevice() {
  v1::Hello hello;
  hello.add_devices();
  return hello;
}

std::string Summary(const v1::WorkRequest& message) {
  if (message.has_started()) return "started " + std::to_string(message.started().id());
  if (message.has_report()) return "report " + std::to_string(message.report().lease().id());
  if (message.has_release()) return "release " + std::to_string(message.release().id());
  if (message.has_device_change()) return "change " + message.device_change().out_of_service();
  if (message.has_heartbeat()) return "heartbeat";
  if (message.has_goodbye()) return "goodbye";
  std::string text = "hello" + message.hello().devices(0).out_of_service();
  for (const v1::LeaseId& held : message.hello().held()) text += " " + std::to_string(held.id());
  return text;
}

class OutboxTest : public testing::Test {
 protected:
  // All that is queued, on a stream that has had no Welcome.
  std::vector<std::string> Drain() {
    std::vector<std::string> messages;
    while (const auto message = outbox_.Next(Clock::now())) messages.push_back(Summary(*message));
    return messages;
  }

  std::vector<std::string> Reconnect() {
    outbox_.CloseStream();
    outbox_.OpenStream();
    return Drain();
  }

  Outbox outbox_{OneDevice()};
};

TEST_F(OutboxTest, ResendsAReportUntilItIsAcknowledged) {
  EXPECT_THAT(Reconnect(), ElementsAre("hello"));
  ASSERT_TRUE(outbox_.Hold(Id(7)));
  outbox_.Finish(ReportOn(7));
  EXPECT_THAT(Drain(), ElementsAre("report 7"));
  EXPECT_THAT(Reconnect(), ElementsAre("hello 7", "report 7"));
  outbox_.Forget(Id(7));
  EXPECT_THAT(Reconnect(), ElementsAre("hello"));
}

TEST_F(OutboxTest, TellsTheNextServerWhatHappenedWithoutOne) {
  for (const int id : {1, 2, 3, 4}) ASSERT_TRUE(outbox_.Hold(Id(id)));
  outbox_.Start(Id(1), {});
  outbox_.Finish(ReportOn(2));
  outbox_.Release(Id(3));
  outbox_.SetOutOfService(0, " broken");
  EXPECT_THAT(Reconnect(), ElementsAre("hello broken 1 2 4", "started 1", "report 2"));
}

TEST_F(OutboxTest, SaysNothingMoreOfARevokedLease) {
  Reconnect();
  for (const int id : {1, 2}) ASSERT_TRUE(outbox_.Hold(Id(id)));
  outbox_.Finish(ReportOn(1));
  for (const int id : {1, 2}) outbox_.Forget(Id(id));
  outbox_.Start(Id(2), {});
  outbox_.Finish(ReportOn(2));
  outbox_.Release(Id(2));
  EXPECT_THAT(Drain(), IsEmpty());
}

TEST_F(OutboxTest, ALeaseIsHeldOnceForEachEpoch) {
  EXPECT_TRUE(outbox_.Hold(Id(1, 1)));
  EXPECT_FALSE(outbox_.Hold(Id(1, 1)));
  EXPECT_TRUE(outbox_.Hold(Id(1, 2)));
}

TEST_F(OutboxTest, StartWaitsUntilTheServerHasBeenTold) {
  Reconnect();
  ASSERT_TRUE(outbox_.Hold(Id(5)));
  auto start = std::async(std::launch::async, [&] { outbox_.Start(Id(5), {}); });
  EXPECT_EQ(Summary(outbox_.Next(Clock::now() + 1min).value()), "started 5");
  EXPECT_EQ(start.wait_for(20ms), std::future_status::timeout);  // It is still being written.
  Drain();
  EXPECT_EQ(start.wait_for(1min), std::future_status::ready);
}

TEST_F(OutboxTest, StartGivesUpWhenTheStreamBreaks) {
  Reconnect();
  ASSERT_TRUE(outbox_.Hold(Id(5)));
  auto start = std::async(std::launch::async, [&] { outbox_.Start(Id(5), {}); });
  ASSERT_TRUE(outbox_.Next(Clock::now() + 1min));
  outbox_.CloseStream();
  EXPECT_EQ(start.wait_for(1min), std::future_status::ready);
}

TEST_F(OutboxTest, HeartbeatsFollowWelcome) {
  Reconnect();
  outbox_.Welcome(50ms);
  for (int beat = 0; beat < 3; ++beat) {
    EXPECT_EQ(Summary(outbox_.Next(Clock::now()).value()), "heartbeat");
  }
}

TEST_F(OutboxTest, GoodbyeComesAfterTheReports) {
  Reconnect();
  ASSERT_TRUE(outbox_.Hold(Id(1)));
  outbox_.Finish(ReportOn(1));
  outbox_.SayGoodbye();
  EXPECT_THAT(Drain(), ElementsAre("report 1", "goodbye"));
  EXPECT_THAT(Reconnect(), ElementsAre("hello 1", "report 1", "goodbye"));
}

TEST_F(OutboxTest, AnOversizedReportIsThinnedToFit) {
  Reconnect();
  v1::Report report = ReportOn(1);
  v1::Measurement& measurement = *report.add_outcomes()->add_measurements();
  measurement.set_time_ms(2);
  measurement.mutable_samples_ms()->Resize(kMaxReportBytes / sizeof(double) + 1, 2);
  ASSERT_TRUE(outbox_.Hold(Id(1)));
  outbox_.Finish(std::move(report));
  const v1::Report sent = outbox_.Next(Clock::now()).value().report();
  EXPECT_LE(sent.ByteSizeLong(), kMaxReportBytes);
  EXPECT_GE(sent.ByteSizeLong(), kMaxReportBytes / 2);
  EXPECT_EQ(sent.outcomes(0).measurements(0).time_ms(), 2);
}

}  // namespace
}  // namespace tunefleet::agent
