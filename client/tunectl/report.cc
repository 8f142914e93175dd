#include "client/tunectl/subcommands.h"

namespace tunefleet::client {

void DeclareReport(Command& /*command*/, Context& /*context*/) {}

}  // namespace tunefleet::client
