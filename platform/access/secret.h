#pragma once

#include <string>
#include <string_view>

// A token's text. No error from here repeats it.
namespace tunefleet {

// "tf_" and 256 random bits. The prefix lets people and scanners know one when they see it.
[[nodiscard]] std::string NewSecret();
[[nodiscard]] bool LooksLikeSecret(std::string_view text);

// The token in `text`, without the white space around it. Throws Error, naming `source`, unless
// that is one word of printable ASCII.
[[nodiscard]] std::string SecretIn(std::string_view text, std::string_view source);

// The same from a file, which `flag` named.
[[nodiscard]] std::string ReadSecret(const std::string& path, std::string_view flag);

}  // namespace tunefleet
