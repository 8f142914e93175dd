#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareCompare(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
