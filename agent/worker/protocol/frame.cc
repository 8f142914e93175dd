#include "agent/worker/protocol/frame.h"

#include <cstring>
#include <string_view>

namespace tunefleet::agent {
namespace {

constexpr std::string_view kFrameMark = "\x7fTFframe";
constexpr std::size_t kHeaderBytes = kFrameMark.size() + sizeof(std::uint32_t);

}  // namespace

std::string ToFrame(const google::protobuf::MessageLite& message) {
  std::string frame(kFrameMark);
  frame.resize(kHeaderBytes);
  message.AppendToString(&frame);
  const auto length = static_cast<std::uint32_t>(frame.size() - kHeaderBytes);
  std::memcpy(&frame[kFrameMark.size()], &length, sizeof length);
  return frame;
}

FrameState ParseFrame(const std::string& bytes, google::protobuf::MessageLite& message) {
  if (!kFrameMark.starts_with(std::string_view(bytes).substr(0, kFrameMark.size()))) {
    return FrameState::kGarbled;
  }
  if (bytes.size() < kHeaderBytes) return FrameState::kIncomplete;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[kFrameMark.size()], sizeof length);
  if (bytes.size() < kHeaderBytes + length) return FrameState::kIncomplete;
  const bool parsed = bytes.size() == kHeaderBytes + length &&
                      message.ParseFromArray(&bytes[kHeaderBytes], static_cast<int>(length));
  return parsed ? FrameState::kComplete : FrameState::kGarbled;
}

}  // namespace tunefleet::agent
