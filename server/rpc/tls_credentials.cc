#include "server/rpc/tls_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <thread>
#include <utility>

#include "core/base/error.h"
#include "platform/system/pause.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kRenewalCheckPeriod(500);

// A fault that one reading alone has met was a renewal under way.
constexpr int kReadingsBeforeWarning = 2;

class RenewingCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewingCredentials(std::function<TlsFiles()> read)
      : read_(std::move(read)),
        files_(read_()),
        is_mutual_(!files_.client_cas.empty()),
        thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {
    throw Error(Error::Code::kInternal, "tokens are checked by each call, not by its credentials");
  }

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            is_mutual_ ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                       : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
            Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  // gRPC calls this before each handshake, so it must not wait for a file.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* credentials, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewingCredentials*>(credentials);
    const std::scoped_lock lock(self.mutex_);
    if (!std::exchange(self.is_new_, false)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const auto& [identity, client_cas] = self.files_;
    const grpc_ssl_pem_key_cert_pair pair = {.private_key = identity.key_pem.c_str(),
                                             .cert_chain = identity.chain_pem.c_str()};
    // gRPC 1.51 aborts without CAs, even if it asks no client for a certificate to check by them.
    const std::string& cas = self.is_mutual_ ? client_cas : identity.chain_pem;
    *config = grpc_ssl_server_certificate_config_create(cas.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  void Watch(const std::stop_token& stop) {
    std::string fault;
    int readings = 0;  // That have met `fault` in a row, until it is logged.
    while (Pause(stop, kRenewalCheckPeriod)) {
      try {
        Take(read_());
        fault.clear();
      } catch (const Error& error) {
        if (std::exchange(fault, error.what()) != error.what()) readings = 0;
        if (readings < kReadingsBeforeWarning && ++readings == kReadingsBeforeWarning) {
          spdlog::warn("keeping the TLS files as they last were: {}", fault);
        }
      }
    }
  }

  void Take(TlsFiles files) {
    {
      const std::scoped_lock lock(mutex_);
      if (files == files_) return;
      files_ = std::move(files);
      is_new_ = true;
    }
    spdlog::info("the TLS files are renewed");
  }

  const std::function<TlsFiles()> read_;
  std::mutex mutex_;
  TlsFiles files_;
  bool is_new_ = true;  // To gRPC.
  const bool is_mutual_;
  std::jthread thread_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> MakeRenewingCredentials(std::function<TlsFiles()> read) {
  return std::make_shared<RenewingCredentials>(std::move(read));
}

}  // namespace tunefleet::server
