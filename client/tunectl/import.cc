#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareImport(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
