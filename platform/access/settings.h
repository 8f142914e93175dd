#pragma once

#include <array>
#include <string>

namespace tunefleet {

// How a client was told to reach its servers. The strings are paths, and empty if not given.
struct AccessSettings {
  // From the variables alone, for code that has no command line.
  [[nodiscard]] static AccessSettings FromEnvironment();

  std::string tls_ca{};
  std::string tls_cert{};
  std::string tls_key{};
  std::string token_file{};
  bool insecure = false;
};

struct AccessFile {
  const char* flag;
  const char* variable;
  std::string AccessSettings::* path;
  const char* help;
};

inline constexpr std::array<AccessFile, 4> kAccessFiles = {{
    {"--token-file", "TUNEFLEET_TOKEN_FILE", &AccessSettings::token_file,
     "Holds the token (default: the token is in TUNEFLEET_TOKEN)"},
    {"--tls-ca", "TUNEFLEET_TLS_CA", &AccessSettings::tls_ca,
     "Speak TLS, and trust only the certificates in this file"},
    {"--tls-cert", "TUNEFLEET_TLS_CERT", &AccessSettings::tls_cert,
     "This client's certificate, for mutual TLS"},
    {"--tls-key", "TUNEFLEET_TLS_KEY", &AccessSettings::tls_key, "Its private key"},
}};

// It has no flag, since every user of a machine can read a command line.
inline constexpr const char* kTokenVariable = "TUNEFLEET_TOKEN";
inline constexpr const char* kInsecureVariable = "TUNEFLEET_INSECURE";

}  // namespace tunefleet
