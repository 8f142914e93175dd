#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareGc(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
