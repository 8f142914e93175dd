#pragma once

#include <string>
#include <string_view>

#include "platform/flags/command.h"

namespace tunefleet {

// A script for "bash", "zsh" or "fish" that completes the commands and flags of `program`. Values
// are completed from Flag::Suggest, or as paths if they are called FILE, DIR, JOB or the like.
// Throws kInvalidArgument for another shell.
[[nodiscard]] std::string CompletionScript(const Command& program, std::string_view shell);

}  // namespace tunefleet
