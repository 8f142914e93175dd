#include "core/base/text.h"

#include <utf8proc.h>

namespace tunefleet {
namespace {

// The length of the character that `text` starts with, or 0 if it is NUL or malformed.
std::size_t CharacterLength(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return code > 0 ? length : 0;
}

}  // namespace

bool IsCleanText(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string CleanText(std::string_view bytes, std::size_t limit) {
  const std::string_view ending = bytes.size() > limit && limit >= 3 ? "..." : "";
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = CharacterLength(bytes);
    const std::string_view next = length == 0 ? "?" : bytes.substr(0, length);
    if (text.size() + next.size() + ending.size() > limit) break;
    text += next;
    bytes.remove_prefix(next.size());
  }
  return text.append(ending);
}

}  // namespace tunefleet
