#include "server/rpc/admission.h"

namespace tunefleet::server {

Caller Admit(const Keyring& keyring, const grpc::ServerContextBase& context, const Rule& rule) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find("authorization");
  if (found == metadata.end()) return keyring.Admit({}, rule);
  return keyring.Admit({found->second.data(), found->second.size()}, rule);
}

}  // namespace tunefleet::server
