#include <gmock/gmock.h>

#include <limits>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(WireValues, KeepTheirTypeAndEveryDigit) {
  const Values values = {{"flag", true},
                         {"one", 1},
                         {"float_one", 1.0},
                         {"least", std::numeric_limits<std::int64_t>::min()},
                         {"odd", (std::int64_t{1} << 53) + 1},
                         {"tiny", 5e-324},
                         {"empty", ""},
                         {"text", "µs"}};
  v1::Workload sent;
  *sent.mutable_values() = ToProto(values);
  v1::Workload received;
  ASSERT_TRUE(received.ParseFromString(sent.SerializeAsString()));
  EXPECT_EQ(FromProto(received.values()), values);
}

TEST(WireValues, ThoseThatCannotBeStoredAreRefusedByName) {
  for (const v1::Value& bad : {v1::Value(), ToProto(Value(std::numeric_limits<double>::infinity())),
                               ToProto(Value(std::numeric_limits<double>::quiet_NaN())),
                               ToProto(Value(std::string("a\0b", 3)))}) {
    ValueMap values;
    values["tile"] = bad;
    EXPECT_THAT([&] { (void)FromProto(values); }, ThrowsMessage<Error>(HasSubstr("\"tile\"")));
  }
}

TEST(WireWords, AreTheNamesWithoutTheirPrefix) {
  EXPECT_THAT(WordsOf(*v1::TrialStatus_descriptor()),
              testing::IsSupersetOf({"ok", "compile_error", "launch_error", "crashed", "timeout",
                                     "wrong_result", "bad_timing", "machine_error"}));
  EXPECT_EQ(ToWord(v1::TRIAL_STATUS_COMPILE_ERROR), "compile_error");
  EXPECT_EQ(FromWord<v1::TrialStatus>("bad_timing"), v1::TRIAL_STATUS_BAD_TIMING);
  EXPECT_EQ(FromWord<v1::TrialStatus>("unspecified"), std::nullopt);
  EXPECT_EQ(ToWord(static_cast<v1::TrialStatus>(999)), "unknown");
}

TEST(WireTimes, SurviveToTheNanosecond) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::chrono::nanoseconds time(static_cast<std::int64_t>(random.Next()) >> (2 + i % 60));
    EXPECT_EQ(FromProto(ToProto(time)), time);
    const std::chrono::system_clock::time_point moment(std::chrono::abs(time));
    EXPECT_EQ(FromProto(ToProto(moment)), moment);
  }
}

TEST(WireTimes, AHugeDurationDoesNotWrap) {
  google::protobuf::Duration time;
  time.set_seconds(std::numeric_limits<std::int64_t>::max());
  EXPECT_GT(FromProto(time), 90 * 365 * 24h);
}

}  // namespace
}  // namespace tunefleet
