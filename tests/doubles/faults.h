#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "tests/doubles/card.h"

namespace tunefleet::doubles {

// Whether TUNEFLEET_DOUBLE_FAULT has broken this card in this way.
inline bool HasFault(const Card& card, std::string_view fault) {
  const char* const planted = std::getenv("TUNEFLEET_DOUBLE_FAULT");
  return planted != nullptr && planted == fault &&
         NumberFromEnvironment("TUNEFLEET_DOUBLE_FAULTY_CARD", card.index) == card.index;
}

// Whether so many bytes may be copied to the host at once.
inline bool MayRead(std::size_t bytes) {
  const char* const sign = std::getenv("TUNEFLEET_DOUBLE_NO_LARGE_READS");
  return bytes <= 65536 || sign == nullptr || !std::filesystem::exists(sign);
}

}  // namespace tunefleet::doubles
