#include "client/tunectl/this_machine.h"

#include "client/local/local_server.h"
#include "platform/system/host.h"

namespace tunefleet::client {

Discovery DiscoverHere(const DeviceFilter& filter) {
  KeepCachesIn(TunefleetHome());
  return DiscoverDevices(filter);
}

}  // namespace tunefleet::client
