#pragma once

#include "platform/access/settings.h"
#include "platform/flags/command.h"

namespace tunefleet {

// The flags that every client shares. Inline, so that libtunefleet needs no parser.
inline void DeclareAccessFlags(Command& program, AccessSettings& settings) {
  for (const AccessFile& file : kAccessFiles) {
    program.Option(file.flag, "FILE", settings.*file.path, file.help).Env(file.variable).Global();
  }
  program.Switch("--insecure", settings.insecure, "Send the token without TLS beyond loopback")
      .Env(kInsecureVariable)
      .Global();
}

}  // namespace tunefleet
