#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>

namespace tunefleet::agent {

// The descriptors that a worker is started with.
inline constexpr int kChannelFd = 3;   // A socket that carries frames both ways.
inline constexpr int kProgressFd = 4;  // See ProgressPage.

// A message behind a mark and its length. The mark shows when a kernel has written to the socket.
[[nodiscard]] std::string ToFrame(const google::protobuf::MessageLite& message);

enum class FrameState : std::uint8_t { kIncomplete, kComplete, kGarbled };

// Parses `bytes` into `message` if they are exactly one frame.
[[nodiscard]] FrameState ParseFrame(const std::string& bytes,
                                    google::protobuf::MessageLite& message);

}  // namespace tunefleet::agent
