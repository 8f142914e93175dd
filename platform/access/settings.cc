#include "platform/access/settings.h"

#include <strings.h>

#include <algorithm>

#include "platform/system/host.h"

namespace tunefleet {

AccessSettings AccessSettings::FromEnvironment() {
  AccessSettings settings;
  for (const AccessFile& file : kAccessFiles) {
    settings.*file.path = GetEnv(file.variable).value_or("");
  }
  const std::string insecure = GetEnv(kInsecureVariable).value_or("");
  settings.insecure =
      std::ranges::any_of(std::array{"1", "true", "yes", "on"},
                          [&](const char* yes) { return strcasecmp(insecure.c_str(), yes) == 0; });
  return settings;
}

}  // namespace tunefleet
