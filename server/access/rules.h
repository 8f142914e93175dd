#pragma once

#include <string>

#include "tunefleet/v1/admin_service.pb.h"

namespace tunefleet::server {

// What one RPC asks of its callers.
struct Rule {
  // The rule of the RPC that takes this type of request. Each has a type of its own, so a handler
  // cannot name another's rule by mistake.
  [[nodiscard]] static Rule Of(const google::protobuf::Descriptor& request);

  [[nodiscard]] bool Allows(v1::Role role) const;

  std::string method;  // "SubmitJob".
  // ROLE_UNSPECIFIED for an RPC that the table lacks, which nobody may call.
  v1::Role least = v1::ROLE_UNSPECIFIED;
};

}  // namespace tunefleet::server
