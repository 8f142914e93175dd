#pragma once

#include <filesystem>
#include <memory>
#include <streambuf>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace tunefleet::client {

// Streams a file that Python's json module wrote, gzipped or not, as standard JSON: Python's NaN,
// Infinity and -Infinity become null. A gzip stream that is cut off simply ends. Opening and
// reading throw Error.
class PythonJsonBuffer final : public std::streambuf {
 public:
  explicit PythonJsonBuffer(const std::filesystem::path& path);

  // True once a reader has asked for more than the file holds.
  [[nodiscard]] bool exhausted() const { return exhausted_; }

 protected:
  int_type underflow() override;

 private:
  void Translate(char byte);
  void FlushWord();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string text_;
  std::string word_;  // Held back while it may yet turn out to be one of Python's words.
  bool in_string_ = false;
  bool escaped_ = false;
  bool exhausted_ = false;
};

}  // namespace tunefleet::client
