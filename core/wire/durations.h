#pragma once

#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace tunefleet {

// Saturates at about a century, so that adding the result to a clock's reading cannot overflow.
[[nodiscard]] inline std::chrono::nanoseconds FromProto(const google::protobuf::Duration& time) {
  constexpr std::int64_t kLongest = 3'000'000'000;
  return std::chrono::seconds(std::clamp(time.seconds(), -kLongest, kLongest)) +
         std::chrono::nanoseconds(time.nanos());
}

[[nodiscard]] inline google::protobuf::Duration ToProto(std::chrono::nanoseconds time) {
  google::protobuf::Duration converted;
  converted.set_seconds(time / std::chrono::seconds(1));
  converted.set_nanos(static_cast<std::int32_t>((time % std::chrono::seconds(1)).count()));
  return converted;
}

[[nodiscard]] inline std::chrono::system_clock::time_point FromProto(
    const google::protobuf::Timestamp& time) {
  return std::chrono::system_clock::time_point(std::chrono::seconds(time.seconds()) +
                                               std::chrono::nanoseconds(time.nanos()));
}

[[nodiscard]] inline google::protobuf::Timestamp ToProto(
    std::chrono::system_clock::time_point time) {
  const google::protobuf::Duration since_epoch = ToProto(time.time_since_epoch());
  google::protobuf::Timestamp converted;
  converted.set_seconds(since_epoch.seconds());
  converted.set_nanos(since_epoch.nanos());
  return converted;
}

}  // namespace tunefleet
