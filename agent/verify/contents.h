#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "core/job/resolved.h"

namespace tunefleet::agent {

// By digest.
using BlobPaths = std::map<std::string, std::filesystem::path>;

// Elements in host memory. Buffers' are mapped read-only, so that a kernel that writes astray
// crashes rather than changes what it is checked against. Copies share them.
class Contents {
 public:
  Contents() = default;

  // What `argument` holds before a run; empty if it names nothing. A longer buffer with the same
  // unsorted fill starts with the same elements. Throws Failure if a fill's expression fails.
  // With `extremes_last`, random floats end in the top of their range, just after its bottom if
  // that is negative.
  [[nodiscard]] static Contents Of(const ResolvedArgument& argument, const BlobPaths& blobs,
                                   bool extremes_last = false);

  // Floats of another type are Converted.
  [[nodiscard]] static Contents Of(const FileContents& file, ElementType type,
                                   const BlobPaths& blobs);
  [[nodiscard]] static Contents Of(const std::filesystem::path& file);

  // New memory, which is read-only once `write` has filled it. `name` is for a message.
  [[nodiscard]] static Contents Written(std::size_t size, const std::string& name,
                                        const std::function<void(std::span<std::byte>)>& write);

  // As a buffer holds them. They differ only for a packed type, whose elements are apart here.
  [[nodiscard]] Contents AsStored(ElementType type) const;

  // From one float type to another. Throws Failure if that cannot hold one of them.
  [[nodiscard]] Contents Converted(ElementType from, ElementType to, const std::string& name) const;

  // Empty if these are.
  [[nodiscard]] Contents Slice(std::size_t offset, std::size_t size) const {
    return bytes_.empty() ? *this : Contents(owner_, bytes_.subspan(offset, size));
  }

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::weak_ptr<const void> owner() const { return owner_; }  // Expires with them.

 private:
  Contents(std::shared_ptr<const void> owner, std::span<const std::byte> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

}  // namespace tunefleet::agent
