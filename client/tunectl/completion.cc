#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareCompletion(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
