#pragma once

#include <grpcpp/server_context.h>

#include <concepts>

#include "server/access/keyring.h"
#include "server/rpc/services.h"
#include "server/rpc/status.h"

// The way into every handler.
namespace tunefleet::server {

// Keyring::Admit, with a call's metadata. Refusals are logged.
[[nodiscard]] Caller Admit(const Keyring& keyring, const grpc::ServerContextBase& context,
                           const Rule& rule);

// Runs the `work` of the RPC that takes a Request, if its rule lets the caller in. `work` may take
// the Caller.
template <typename Request, typename Work>
[[nodiscard]] grpc::Status HandleAdmitted(const Keyring& keyring, grpc::ServerContextBase& context,
                                          const Work& work) {
  return Handle(context, [&] {
    const Caller caller = Admit(keyring, context, Rule::Of(*Request::descriptor()));
    if constexpr (std::invocable<Work, const Caller&>) {
      work(caller);
    } else {
      work();
    }
  });
}

// The same for clients, whose calls keep an idle server from exiting.
template <typename Request, typename Work>
[[nodiscard]] grpc::Status Serve(Backing& backing, grpc::ServerContextBase* context,
                                 const Request* /*request*/, const Work& work) {
  const Activity::Call call(backing.activity);
  return HandleAdmitted<Request>(backing.keyring, *context, work);
}

}  // namespace tunefleet::server
