#include "platform/access/secret.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::string_view kSecretPrefix = "tf_";
constexpr std::size_t kSecretDigits = 64;
constexpr std::size_t kLongestSecretBytes = 1024;

}  // namespace

std::string NewSecret() { return std::string(kSecretPrefix) + RandomId() + RandomId(); }

bool LooksLikeSecret(std::string_view text) {
  return text.starts_with(kSecretPrefix) && text.size() == kSecretPrefix.size() + kSecretDigits;
}

std::string SecretIn(std::string_view text, std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kBlanks = " \t\r\n";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  if (text.empty()) throw BadInput(fmt::format("{} is empty, and should hold a token", source));
  if (text.size() > kLongestSecretBytes ||
      !std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) {
    throw BadInput(
        fmt::format("{} should hold a token and nothing else: one word of plain ASCII", source));
  }
  return std::string(text);
}

std::string ReadSecret(const std::string& path, std::string_view flag) {
  if (LooksLikeSecret(path)) {
    throw BadInput(fmt::format("{} takes the path of a file, not the token itself", flag));
  }
  try {
    return SecretIn(ReadFile(path, 64 * kLongestSecretBytes), path);
  } catch (const Error& error) {
    throw BadInput(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace tunefleet
