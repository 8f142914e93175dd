#include "tests/doubles/ptx/memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/doubles/card.h"

namespace tunefleet::doubles {

const DeviceMemory::Block& DeviceMemory::Allocate(std::size_t bytes, bool on_host) {
  std::size_t free_bytes = Card::kMemoryBytes;
  for (const auto& [start, block] : blocks_) free_bytes -= block.bytes;
  if (bytes > free_bytes) throw Rejection{CUDA_ERROR_OUT_OF_MEMORY};

  // Far apart, and aligned no better than the driver promises.
  static CUdeviceptr last = 0x5000'0000'0100;
  last += 4 * Card::kMemoryBytes;
  auto* const data = static_cast<std::byte*>(std::malloc(std::max<std::size_t>(bytes, 1)));
  if (data == nullptr) throw Rejection{CUDA_ERROR_OUT_OF_MEMORY};
  std::memset(data, 0xcd, std::min<std::size_t>(bytes, 1 << 20));
  return blocks_[last] = {last, bytes, on_host, {data, std::free}};
}

const DeviceMemory::Block* DeviceMemory::Find(CUdeviceptr address, std::size_t bytes) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  const Block& block = std::prev(after)->second;
  return bytes <= block.bytes && address - block.start <= block.bytes - bytes ? &block : nullptr;
}

std::byte* DeviceMemory::At(CUdeviceptr address, std::size_t bytes, CUresult otherwise) const {
  const Block* const block = Find(address, bytes);
  if (block == nullptr) throw Rejection{otherwise};
  return block->data.get() + (address - block->start);
}

}  // namespace tunefleet::doubles
