#include "client/recordings/python_json_buffer.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <system_error>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

constexpr std::array<std::string_view, 3> kPythonWords = {"NaN", "Infinity", "-Infinity"};

Error UnreadableFile(int error_number) {
  return BadInput("cannot be read: " + std::generic_category().message(error_number));
}

}  // namespace

PythonJsonBuffer::PythonJsonBuffer(const std::filesystem::path& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) throw UnreadableFile(errno);
}

std::streambuf::int_type PythonJsonBuffer::underflow() {
  text_.clear();
  while (text_.empty()) {
    std::array<char, 1 << 16> chunk{};
    const int count = gzread(file_.get(), chunk.data(), chunk.size());
    const int error_number = errno;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) throw UnreadableFile(error_number);
    if (status != Z_OK && status != Z_BUF_ERROR) throw BadInput("its gzip data is damaged");
    if (count <= 0) {
      exhausted_ = true;
      return traits_type::eof();
    }
    for (const char byte : std::string_view(chunk.data(), count)) Translate(byte);
  }
  setg(text_.data(), text_.data(), text_.data() + text_.size());
  return traits_type::to_int_type(text_.front());
}

void PythonJsonBuffer::Translate(char byte) {
  if (in_string_) {
    in_string_ = escaped_ || byte != '"';
    escaped_ = !escaped_ && byte == '\\';
    text_ += byte;
    return;
  }
  in_string_ = byte == '"';
  if (word_.empty() && byte != 'N' && byte != 'I' && byte != '-') {
    text_ += byte;
    return;
  }
  word_ += byte;
  FlushWord();
}

void PythonJsonBuffer::FlushWord() {
  const auto* match = std::ranges::find_if(
      kPythonWords, [this](std::string_view word) { return word.starts_with(word_); });
  if (match != kPythonWords.end() && *match != word_) return;
  text_ += match == kPythonWords.end() ? word_ : "null";
  word_.clear();
}

}  // namespace tunefleet::client
