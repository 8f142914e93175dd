#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "platform/system/fd.h"

namespace tunefleet {

// open(2), closed on exec. Throws kInternal.
[[nodiscard]] Fd OpenFile(const std::filesystem::path& path, int flags, mode_t mode = 0644);

// All of a file, which may also be a pipe. Throws kInvalidArgument, as "cannot read PATH: CAUSE",
// if it is missing, unreadable, a folder, or longer than the limit.
[[nodiscard]] std::string ReadFile(
    const std::filesystem::path& path,
    std::size_t limit_bytes = std::numeric_limits<std::size_t>::max());

// Creates or overwrites a file in place: for files that nobody reads meanwhile.
void WriteFile(const std::filesystem::path& path, std::string_view bytes, mode_t mode = 0644);

// Readers see the old file or all of the new one. It does not wait for the disk, so after a power
// cut the file may be short.
void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes,
                         mode_t mode = 0644);

// Creates a folder that only its owner can enter, with any missing parents. One that exists is
// left as it is.
void MakePrivateFolder(const std::filesystem::path& path);

// A regular file, mapped read-only. It must not shrink meanwhile.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);  // Throws as ReadFile does.
  MappedFile(MappedFile&& other) noexcept : text_(std::exchange(other.text_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(text_, other.text_);
    return *this;
  }
  ~MappedFile();

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(text_)); }
  [[nodiscard]] std::size_t size() const { return text_.size(); }

 private:
  std::string_view text_;
};

}  // namespace tunefleet
