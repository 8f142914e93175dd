#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareToken(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
