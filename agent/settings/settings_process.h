#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <type_traits>

#include "core/base/error.h"

namespace tunefleet::agent {

// The whole life of a settings process. It reads DeviceSettings from the socket on its standard
// input, applies them to the GPU with this `uuid` and replies. At the end of its input it puts the
// settings back. What it has changed is in the file `record`, so that if it is killed as well, the
// next one does that.
void ServeSettings(const std::string& uuid, const std::filesystem::path& record);

struct SettingsReply {
  std::optional<Error::Code> failure{};
  std::array<char, 512> message{};  // Ends in NUL.
};

// Both ends are one program, so messages pass as they lie in memory. False if the other has gone.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
[[nodiscard]] bool SendWhole(int socket, const Message& message) {
  return TEMP_FAILURE_RETRY(send(socket, &message, sizeof message, MSG_NOSIGNAL)) == sizeof message;
}

template <typename Message>
  requires std::is_trivially_copyable_v<Message>
[[nodiscard]] bool ReceiveWhole(int socket, Message& message) {
  return TEMP_FAILURE_RETRY(recv(socket, &message, sizeof message, MSG_WAITALL)) == sizeof message;
}

}  // namespace tunefleet::agent
