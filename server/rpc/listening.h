#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace tunefleet::server {

// Throws Error unless `address` is HOST:PORT or unix:PATH.
void CheckListenAddress(const std::string& address, std::string_view flag);

// Where the server listens, and with which certificate. The paths are empty if not given.
struct Listening {
  // Throws Error, naming the flag, if the files are not what they should be.
  void CheckTls() const;

  // As ReadCertificates. Empty unless is_mutual().
  [[nodiscard]] std::string ReadClientCas() const;

  [[nodiscard]] bool has_tls() const { return !tls_cert.empty(); }
  [[nodiscard]] bool is_mutual() const { return !tls_client_ca.empty(); }
  [[nodiscard]] bool is_socket() const { return address.starts_with("unix:"); }
  [[nodiscard]] bool is_beyond_loopback() const;

  // They follow the files as those are renewed, and must outlive their server.
  [[nodiscard]] std::shared_ptr<grpc::ServerCredentials> MakeCredentials() const;

  std::string address;
  std::string tls_cert{};
  std::string tls_key{};
  std::string tls_client_ca{};
};

}  // namespace tunefleet::server
