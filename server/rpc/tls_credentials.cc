#include "server/rpc/tls_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>
#include <spdlog/spdlog.h>

#include <functional>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "platform/system/pause.h"
#include "server/rpc/tls_files.h"
#include "server/tally/tally.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kRenewalCheckPeriod(250);

// Tells of each change to some files once, when two readings in a row agree. What one reading alone
// has met was a renewal under way, even if it parses.
template <typename Content>
class RenewalWatch {
 public:
  explicit RenewalWatch(const Content& first) : latest_{.content = first}, told_(latest_) {}

  // Throws the Error of `read`, if that is the change.
  std::optional<Content> Poll(const std::function<Content()>& read) {
    const Reading before = std::exchange(latest_, {});
    try {
      latest_.content = read();
    } catch (const Error& error) {
      latest_.fault = error.what();
    }
    if (latest_ != before || latest_ == told_) return std::nullopt;
    told_ = latest_;
    if (!told_.content) throw BadInput(told_.fault);
    return told_.content;
  }

 private:
  struct Reading {
    bool operator==(const Reading&) const = default;

    std::optional<Content> content{};
    std::string fault{};
  };

  Reading latest_;
  Reading told_;
};

// In later releases of gRPC the base class is not abstract, and takes credentials for the
// AddPortToServer that we override.
template <typename Base>
struct EmptyCredentials : Base {
  EmptyCredentials()
    requires std::is_abstract_v<Base>
  = default;
  EmptyCredentials()
    requires(!std::is_abstract_v<Base>)
      : Base(nullptr) {}
};

class RenewingCredentials final : public EmptyCredentials<grpc::ServerCredentials> {
 public:
  explicit RenewingCredentials(Listening listening)
      : files_(std::move(listening)),
        identity_(ReadIdentity(files_.tls_cert, files_.tls_key)),
        client_cas_(files_.ReadClientCas()),
        identity_watch_(identity_),
        client_cas_watch_(client_cas_),
        thread_([this](const std::stop_token& stop) {
          while (Pause(stop, kRenewalCheckPeriod)) {
            RenewIdentity();
            RenewClientCas();
          }
        }) {
    const MutexLock lock(mutex_);
    SetCertificateExpiry(ExpiryTime(identity_));
  }

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {
    throw Error(Error::Code::kInternal, "tokens are checked by each call, not by its credentials");
  }

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            files_.is_mutual() ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                               : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
            Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  // gRPC calls this before each handshake, so it must not wait for a file. It uses the result
  // outside its own lock, which is safe as long as one socket accepts all connections.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* credentials, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewingCredentials*>(credentials);
    const MutexLock lock(self.mutex_);
    if (!std::exchange(self.is_new_, false)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair = {.private_key = self.identity_.key_pem.c_str(),
                                             .cert_chain = self.identity_.chain_pem.c_str()};
    // gRPC 1.51 aborts without CAs, even if it asks no client for a certificate to check by them.
    const std::string& cas = self.files_.is_mutual() ? self.client_cas_ : self.identity_.chain_pem;
    *config = grpc_ssl_server_certificate_config_create(cas.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  void RenewIdentity() {
    try {
      const std::optional<TlsIdentity> identity =
          identity_watch_.Poll([this] { return ReadIdentity(files_.tls_cert, files_.tls_key); });
      if (!identity) return;
      CheckServable(*identity, files_.tls_cert);
      const MutexLock lock(mutex_);
      identity_ = *identity;
      SetCertificateExpiry(ExpiryTime(identity_));
      is_new_ = true;
      spdlog::info("now using the certificate in {}, which lasts until {}", files_.tls_cert,
                   ExpiryText(*identity));
      WarnIfExpired(*identity, files_.tls_cert);
    } catch (const Error& error) {
      spdlog::warn("keeping the last good certificate and key: {}", error.what());
    }
  }

  void RenewClientCas() {
    try {
      const std::optional<std::string> cas =
          client_cas_watch_.Poll([this] { return files_.ReadClientCas(); });
      if (!cas) return;
      CheckEachCertificate(*cas, files_.tls_client_ca, "--tls-client-ca");
      const MutexLock lock(mutex_);
      client_cas_ = *cas;
      is_new_ = true;
      spdlog::info("now using the client CAs in {}", files_.tls_client_ca);
    } catch (const Error& error) {
      spdlog::warn("keeping the last good client CAs: {}", error.what());
    }
  }

  const Listening files_;
  Mutex mutex_;
  TlsIdentity identity_ GUARDED_BY(mutex_);
  std::string client_cas_ GUARDED_BY(mutex_);
  bool is_new_ GUARDED_BY(mutex_) = true;  // To gRPC.
  RenewalWatch<TlsIdentity> identity_watch_;
  RenewalWatch<std::string> client_cas_watch_;
  std::jthread thread_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> MakeRenewingCredentials(const Listening& listening) {
  return std::make_shared<RenewingCredentials>(listening);
}

}  // namespace tunefleet::server
