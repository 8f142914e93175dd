#include "client/tunectl/submitter.h"

#include <pwd.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/job/limits.h"
#include "platform/system/host.h"

namespace tunefleet::client {

std::string SubmitterName() {
  const passwd* user = getpwuid(geteuid());
  const std::string name = user != nullptr ? user->pw_name : std::to_string(geteuid());
  return CleanText(name + "@" + HostName(), kMaxNameBytes);
}

}  // namespace tunefleet::client
