#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace tunefleet {

// SHA-256 of bytes that arrive in pieces. Not thread-safe.
class Sha256 {
 public:
  Sha256();

  void Update(std::string_view bytes);

  // The digest as 64 lower-case hex digits. The object then starts afresh.
  [[nodiscard]] std::string FinishHex();

 private:
  struct Free {
    void operator()(evp_md_ctx_st* context) const;
  };
  std::unique_ptr<evp_md_ctx_st, Free> context_;
};

[[nodiscard]] std::string Sha256Hex(std::string_view bytes);

// True for 64 lower-case hex digits.
[[nodiscard]] bool IsSha256Hex(std::string_view text);

}  // namespace tunefleet
