#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "core/identity/sha256.h"

namespace tunefleet {

// The SHA-256 of a sequence of tagged records. Each is hashed as "TAG LENGTH\nBYTES\n", so no two
// sequences give the same bytes. Stored keys rest on this form.
class RecordDigest {
 public:
  // `tag` has no spaces.
  void Add(std::string_view tag, std::string_view bytes) {
    hash_.Update(std::string(tag) + ' ' + std::to_string(bytes.size()) + '\n');
    hash_.Update(bytes);
    hash_.Update("\n");
  }

  void Add(std::string_view tag, std::integral auto number) { Add(tag, std::to_string(number)); }

  // A record for each item.
  void AddEach(std::string_view tag, const auto& items) {
    for (const auto& item : items) Add(tag, item);
  }

  [[nodiscard]] std::string FinishHex() { return hash_.FinishHex(); }

 private:
  Sha256 hash_;
};

}  // namespace tunefleet
