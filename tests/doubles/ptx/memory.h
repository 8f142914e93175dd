#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/doubles/card_use.h"

namespace tunefleet::doubles {

// Thrown inside the double, and returned by the call that the program made.
struct Rejection {
  CUresult result;
  std::string note{};  // For stderr, where the double itself falls short.
};

struct Texture {
  CUdeviceptr address;
  std::size_t bytes;
  CUarray_format format;
  std::size_t channel_bytes;
  unsigned channels;
  bool as_integer = false;
  std::vector<std::size_t> extents{};  // Of an array; none for linear memory.
};

// What a context's kernels can reach. Addresses mean nothing to the host, and none is used twice.
class DeviceMemory {
 public:
  struct Block {
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    bool on_host = false;
    std::shared_ptr<std::byte> data{};
  };

  explicit DeviceMemory(CardUse& use) : use_(use) {}

  [[nodiscard]] const Block& Allocate(std::size_t bytes, bool on_host = false);
  void Free(CUdeviceptr start);

  // The block that holds all of the range; null if there is none.
  [[nodiscard]] const Block* Find(CUdeviceptr address, std::size_t bytes) const;
  // Throws `otherwise` unless one block holds all of the range.
  [[nodiscard]] std::byte* At(CUdeviceptr address, std::size_t bytes, CUresult otherwise) const;

  [[nodiscard]] const std::map<CUdeviceptr, Block>& blocks() const { return blocks_; }

  std::map<CUtexObject, Texture> textures;

 private:
  CardUse& use_;
  std::map<CUdeviceptr, Block> blocks_;
};

}  // namespace tunefleet::doubles
