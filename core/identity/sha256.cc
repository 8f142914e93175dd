#include "core/identity/sha256.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "core/base/error.h"

namespace tunefleet {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

void RequireDigestStep(bool succeeded) {
  if (!succeeded) throw Error(Error::Code::kInternal, "OpenSSL cannot compute SHA-256");
}

}  // namespace

void Sha256::Free::operator()(evp_md_ctx_st* context) const { EVP_MD_CTX_free(context); }

Sha256::Sha256() : context_(EVP_MD_CTX_new()) {
  RequireDigestStep(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Update(std::string_view bytes) {
  RequireDigestStep(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::FinishHex() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  RequireDigestStep(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  RequireDigestStep(EVP_DigestInit_ex(context_.get(), nullptr, nullptr) == 1);
  std::string hex;
  for (const unsigned char byte : digest) {
    hex += kHexDigits[byte >> 4];
    hex += kHexDigits[byte & 15];
  }
  return hex;
}

std::string Sha256Hex(std::string_view bytes) {
  Sha256 hash;
  hash.Update(bytes);
  return hash.FinishHex();
}

bool IsSha256Hex(std::string_view text) {
  return text.size() == std::size_t{2} * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of(kHexDigits) == std::string_view::npos;
}

}  // namespace tunefleet
