#include "client/formats/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "client/formats/document.h"
#include "core/base/text.h"
#include "core/identity/source_text.h"

namespace tunefleet::formats {
namespace {

void AppendLatin1(std::string_view line, std::string& text) {
  for (const unsigned char byte : line) {
    if (byte < 0x80) {
      text += static_cast<char>(byte);
    } else if (byte < 0xA0) {
      text += "\uFFFD";  // Windows puts punctuation here, and YAML forbids Latin-1's controls.
    } else {
      text += static_cast<char>(0xC0 | byte >> 6);
      text += static_cast<char>(0x80 | (byte & 0x3F));
    }
  }
}

}  // namespace

std::string WithoutUtf16(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw BadInput("it is UTF-16, which this system cannot convert; save it as UTF-8");
  }
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  iconv(converter.get(), &from, &from_left, &to, &to_left);
  if (from_left > 0) throw BadInput("it starts as UTF-16 but is damaged; save it as UTF-8");
  text.resize(text.size() - to_left);
  return text;
}

std::string DecodeText(std::string_view bytes) {
  std::string normal = NormalizeText(WithoutUtf16(std::string(bytes)));
  if (IsCleanText(normal)) return normal;
  std::string text;
  int number = 1;
  for (std::string_view rest = normal; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (line.find('\0') != std::string_view::npos) {
      throw LineError(number, "this is not a text file: it holds a NUL byte");
    }
    if (IsCleanText(line)) {
      text += line;
    } else {
      AppendLatin1(line, text);
    }
    rest.remove_prefix(line.size());
  }
  return text;
}

}  // namespace tunefleet::formats
