#include "platform/dial/tls_session.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <filesystem>

#include "core/base/text.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::array<unsigned char, 3> kHttp2Protocol = {2, 'h', '2'};
constexpr std::size_t kMostNameListBytes = 300;

// It also empties the thread's errors, which the program around us may read.
Error TlsFailure() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return {Error::Code::kUnavailable,
          reason == nullptr ? "it closed the connection" : fmt::format("TLS: {}", reason)};
}

void RequireTls(bool succeeded) {
  if (!succeeded) throw TlsFailure();
}

bool HasHashedCas(const char* folder) {
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(folder, missing)) {
    if (file.path().extension() == ".0") return true;
  }
  return false;
}

// The OpenSSL of our package does not know where this system keeps its CAs, so the places of
// Debian, SUSE and Red Hat follow OpenSSL's own. A folder comes first: OpenSSL finds one CA in it
// at once, while reading a whole bundle can take longer than a lookup may.
bool TrustSystemCas(SSL_CTX* context) {
  if (!CasOfEnvironment().empty()) return SSL_CTX_set_default_verify_paths(context) == 1;
  if (HasHashedCas(X509_get_default_cert_dir())) {
    return SSL_CTX_set_default_verify_dir(context) == 1;
  }
  std::error_code missing;
  if (!GetEnv("SSL_CERT_DIR") && !std::filesystem::exists(X509_get_default_cert_file(), missing)) {
    constexpr const char* kFolder = "/etc/ssl/certs";
    if (HasHashedCas(kFolder)) return SSL_CTX_load_verify_locations(context, nullptr, kFolder) == 1;
    constexpr const char* kBundle = "/etc/pki/tls/certs/ca-bundle.crt";
    if (std::filesystem::exists(kBundle, missing)) {
      return SSL_CTX_load_verify_locations(context, kBundle, nullptr) == 1;
    }
  }
  return SSL_CTX_set_default_verify_paths(context) == 1;
}

// The hosts that a certificate is for.
std::string NamesIn(const X509& certificate) {
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  const std::unique_ptr<BIO, int (*)(BIO*)> list(BIO_new(BIO_s_mem()), BIO_free);
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    if (index > 0) BIO_puts(list.get(), ", ");
    GENERAL_NAME_print(list.get(), sk_GENERAL_NAME_value(names.get(), index));
  }
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(list.get(), &text));
  return size == 0 ? "no subjectAltName" : CleanText({text, size}, kMostNameListBytes);
}

}  // namespace

TlsSession::TlsSession(const std::string& host, const Credentials& credentials)
    : host_(host.substr(0, host.find('%'))),
      has_own_ca_(!credentials.ca_pem.empty()),
      has_identity_(!credentials.identity.chain_pem.empty()),
      shown_(nullptr, X509_free),
      context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free),
      ssl_(nullptr, SSL_free) {
  RequireTls(context_ && SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION) == 1);
  Trust(credentials.ca_pem);
  if (has_identity_) RequireTls(UseIdentity(*context_, credentials.identity));
  ssl_.reset(SSL_new(context_.get()));
  RequireTls(ssl_ &&
             SSL_set_alpn_protos(ssl_.get(), kHttp2Protocol.data(), kHttp2Protocol.size()) == 0);
  Expect();
  SSL_set_cert_cb(
      ssl_.get(),
      [](SSL* /*ssl*/, void* asked) {
        *static_cast<bool*>(asked) = true;
        return 1;
      },
      &asked_for_identity_);
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(ssl_.get());
}

void TlsSession::Trust(const std::string& ca_pem) {
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  // A certificate that fails is not kept, and the error should name its hosts.
  SSL_CTX_set_cert_verify_callback(
      context_.get(),
      [](X509_STORE_CTX* chain, void* shown) {
        X509* own = X509_STORE_CTX_get0_cert(chain);
        if (X509_up_ref(own) == 1) static_cast<Certificate*>(shown)->reset(own);
        return X509_verify_cert(chain) == 1 ? 1 : 0;
      },
      &shown_);
  if (has_own_ca_) {
    for (const Certificate& ca : CertificatesIn(ca_pem)) {
      RequireTls(X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), ca.get()) == 1);
    }
  } else {
    RequireTls(TrustSystemCas(context_.get()));
  }
}

void TlsSession::Expect() {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), host_.c_str()) == 1) return;
  if (host_.size() > 1 && host_.ends_with('.')) host_.pop_back();
  // To OpenSSL, a leading dot would stand for every host of a domain.
  if (host_.starts_with('.')) throw Error(Error::Code::kUnavailable, "that is not a host's name");
  SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  RequireTls(SSL_set1_host(ssl_.get(), host_.c_str()) == 1 &&
             SSL_set_tlsext_host_name(ssl_.get(), host_.data()) == 1);
}

void TlsSession::Feed(std::string_view bytes) {
  RequireTls(BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size())) ==
             std::ssize(bytes));
}

std::string TlsSession::TakeOutput() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  if (!bytes.empty()) BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

bool TlsSession::Handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  Check(result);
  return result == 1;
}

std::string TlsSession::Decrypt() {
  std::string bytes(SSL3_RT_MAX_PLAIN_LENGTH, '\0');
  ERR_clear_error();
  const int size = SSL_read(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
  Check(size);
  bytes.resize(std::max(size, 0));
  was_answered_ = was_answered_ || size > 0;
  return bytes;
}

void TlsSession::Encrypt(std::string_view bytes) {
  ERR_clear_error();
  RequireTls(bytes.empty() ||
             SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0);
}

void TlsSession::Check(int result) const {
  if (result > 0 || SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ) return;
  const bool is_not_tls = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
  const Error failure = TlsFailure();
  if (SSL_get_verify_result(ssl_.get()) != X509_V_OK) throw Untrusted(Distrust());
  if (!is_not_tls) throw Explain(failure);
  throw Error(Error::Code::kUnauthenticated,
              has_own_ca_ || has_identity_
                  ? "it does not speak TLS; leave out --tls-ca and --tls-cert (TUNEFLEET_TLS_CA, "
                    "TUNEFLEET_TLS_CERT), or give the server a certificate"
                  : "it does not speak TLS, and the token is not sent in clear without --insecure "
                    "(TUNEFLEET_INSECURE=1)");
}

Error TlsSession::Explain(const Error& cause) const {
  if (!asked_for_identity_ || was_answered_) return cause;
  return {Error::Code::kUnauthenticated,
          has_identity_
              ? "it refused the certificate of --tls-cert (TUNEFLEET_TLS_CERT), which must "
                "be in date and signed by the server's --tls-client-ca"
              : "it asks for a client's certificate; give --tls-cert and --tls-key "
                "(TUNEFLEET_TLS_CERT, TUNEFLEET_TLS_KEY)"};
}

std::string TlsSession::Distrust() const {
  const auto verdict = SSL_get_verify_result(ssl_.get());
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return fmt::format("its certificate is not for {}; call the server by a name that it has{}",
                         host_, shown_ ? " (" + NamesIn(*shown_) + ")" : "");
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "its certificate, or its CA's, has expired; the server's operator has to renew it";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "its certificate is not valid yet; is this machine's clock right?";
    default:
      return fmt::format(
          "its certificate is not from {} ({}); {}",
          has_own_ca_ ? "a CA that is trusted" : "one of the system's CAs",
          X509_verify_cert_error_string(verdict),
          "--tls-ca (TUNEFLEET_TLS_CA) must name the certificate of the server's CA, and the "
          "server must send any intermediate ones");
  }
}

}  // namespace tunefleet
