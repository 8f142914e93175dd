#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "platform/system/fd.h"

// What servers have told this process, for as long as they would say the same again. Thread-safe.
//
// That is known from a connection on which AwaitChange is pending. Nothing is ever read from it:
// any byte, or its end, counts as a change. So it needs no thread, and forked children share it.
namespace tunefleet::library {

// Serialized replies, by whatever decides them besides the server.
using Replies = std::map<std::string, std::string>;

// False if Recall would give nothing, whatever it is asked.
[[nodiscard]] bool IsAnythingRemembered();

// `source` stands for the servers and the credentials.
[[nodiscard]] std::optional<std::string> Recall(const std::string& source, const std::string& key);

// Keeps the replies that a server gave under `generation`. Most programs ask only once, and need no
// connection, so `watch` is called only for a repeat. It gives that connection, or none.
void Remember(const std::string& source, std::uint64_t generation, const Replies& replies,
              const std::function<Fd()>& watch);

}  // namespace tunefleet::library
