#include "platform/access/pem.h"

#include <fmt/chrono.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <sstream>

#include "core/base/error.h"
#include "platform/system/file.h"

namespace tunefleet {
namespace {

constexpr std::size_t kLongestPemBytes = 16 << 20;

using PemReader = std::unique_ptr<BIO, int (*)(BIO*)>;

PemReader ReaderOf(std::string_view pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Or OpenSSL would ask at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

Certificate NextCertificate(const PemReader& reader) {
  Certificate next(PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr), X509_free);
  ERR_clear_error();  // The thread's errors are shared with the program that we may be a part of.
  return next;
}

// The blocks before the cut would still parse, as a chain or a set of CAs that lacks some.
bool IsCutShort(std::string_view pem) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  constexpr std::string_view kEnd = "-----END ";
  const std::string_view last_line = pem.substr(pem.rfind('\n') + 1);
  if (!last_line.empty() && kBegin.starts_with(last_line)) return true;
  const std::size_t begin = pem.rfind(kBegin);
  if (begin == std::string_view::npos) return false;
  const std::size_t end = pem.find(kEnd, begin);
  return end == std::string_view::npos ||
         pem.find("-----", end + kEnd.size()) == std::string_view::npos;
}

std::string ReadPem(const std::string& path, std::string_view flag) {
  if (path.find("-----BEGIN") != std::string::npos) {
    throw BadInput(fmt::format("{} takes the path of a file, not its text", flag));
  }
  try {
    std::string pem = ReadFile(path, kLongestPemBytes);
    if (IsCutShort(pem)) throw BadInput(path + " is cut short: its last BEGIN has no END");
    return pem;
  } catch (const Error& error) {
    throw BadInput(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace

std::vector<Certificate> CertificatesIn(std::string_view pem) {
  const PemReader reader = ReaderOf(pem);
  std::vector<Certificate> certificates;
  while (Certificate next = NextCertificate(reader)) certificates.push_back(std::move(next));
  return certificates;
}

PrivateKey PrivateKeyIn(std::string_view pem) {
  PrivateKey key(PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, NoPassphrase, nullptr),
                 EVP_PKEY_free);
  ERR_clear_error();
  return key;
}

std::string CertificateTimeText(const ASN1_TIME& time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(&time, &parts) != 1) return "a date that cannot be read";
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", parts);
}

std::string ReadCertificates(const std::string& path, std::string_view flag) {
  std::string pem = ReadPem(path, flag);
  if (NextCertificate(ReaderOf(pem))) return pem;
  CheckEachCertificate(pem, path, flag);
  throw BadInput(
      fmt::format("{}: {} holds no certificate in PEM form (\"BEGIN CERTIFICATE\")", flag, path));
}

void CheckEachCertificate(std::string_view pem, const std::string& path, std::string_view flag) {
  std::size_t begun = 0;
  std::istringstream lines{std::string(pem)};
  for (std::string line; std::getline(lines, line);) {
    const bool begins = line.find("-----BEGIN CERTIFICATE-----") != std::string::npos;
    if (begins && !line.starts_with('#')) ++begun;
  }
  const std::size_t whole = CertificatesIn(pem).size();
  if (whole >= begun) return;
  throw BadInput(fmt::format("{}: certificate {} in {} is damaged", flag, whole + 1, path));
}

TlsIdentity ReadIdentity(const std::string& cert_path, const std::string& key_path) {
  if (cert_path.empty() && key_path.empty()) return {};
  if (cert_path.empty() || key_path.empty()) {
    throw BadInput("give --tls-cert and --tls-key together");
  }
  TlsIdentity identity{.chain_pem = ReadCertificates(cert_path, "--tls-cert"),
                       .key_pem = ReadPem(key_path, "--tls-key")};
  const PrivateKey key = PrivateKeyIn(identity.key_pem);
  if (!key) {
    throw BadInput(fmt::format(
        "--tls-key: {} holds no private key in PEM form, or one that needs a passphrase",
        key_path));
  }
  const Certificate own = NextCertificate(ReaderOf(identity.chain_pem));
  const bool is_pair = X509_check_private_key(own.get(), key.get()) == 1;
  ERR_clear_error();
  if (is_pair) return identity;
  throw BadInput(fmt::format("--tls-key: {} is not the key of the first certificate in {}",
                             key_path, cert_path));
}

bool UseIdentity(SSL_CTX& context, const TlsIdentity& identity) {
  const std::vector<Certificate> chain = CertificatesIn(identity.chain_pem);
  bool is_taken = !chain.empty() && SSL_CTX_use_certificate(&context, chain[0].get()) == 1 &&
                  SSL_CTX_use_PrivateKey(&context, PrivateKeyIn(identity.key_pem).get()) == 1;
  for (std::size_t index = 1; is_taken && index < chain.size(); ++index) {
    is_taken = SSL_CTX_add1_chain_cert(&context, chain[index].get()) == 1;
  }
  return is_taken;
}

}  // namespace tunefleet
