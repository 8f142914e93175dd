#pragma once

#include "client/tunectl/context.h"
#include "platform/flags/command.h"

// Each declares its flags and action on `command`. It lives in the file of its name, and has a line
// in the table in main.cc.
namespace tunefleet::client {

void DeclareCancel(Command& command, Context& context);

}  // namespace tunefleet::client
