#include <cstdlib>
#include <fstream>

#include "tests/doubles/cuda/driver.h"

namespace tunefleet::doubles {

bool LogCall(const std::string& json) {
  const char* const path = std::getenv("TUNEFLEET_DOUBLE_CALLS");
  if (path != nullptr) std::ofstream(path, std::ios::app) << json + '\n';
  return path != nullptr;
}

std::string JsonHex(std::span<const std::byte> bytes) {
  std::string text = "\"";
  for (const std::byte byte : bytes) {
    for (const int shift : {4, 0})
      text += "0123456789abcdef"[std::to_integer<int>(byte) >> shift & 15];
  }
  return text + '"';
}

}  // namespace tunefleet::doubles
