#include "client/formats/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "client/formats/document.h"
#include "core/base/text.h"
#include "core/identity/source_text.h"

namespace tunefleet::formats {
namespace {

// As PowerShell writes it.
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

}  // namespace

std::string DecodeSource(std::string bytes) {
  return NormalizeText(WithoutUtf16(std::move(bytes)));
}

std::string DecodeText(std::string_view bytes) {
  std::string text = DecodeSource(std::string(bytes));
  int number = 1;
  for (std::string_view rest = text; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.find('\0') != std::string_view::npos) {
      throw LineError(number, "this is not a text file: it holds a NUL byte");
    }
    if (!IsCleanText(line)) {
      throw LineError(number, "this line is not UTF-8; save the file as UTF-8");
    }
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return text;
}

}  // namespace tunefleet::formats
