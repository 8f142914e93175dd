#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareSchema(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
