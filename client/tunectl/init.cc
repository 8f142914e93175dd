#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareInit(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
