#include "tests/doubles/ptx/memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace tunefleet::doubles {

const DeviceMemory::Block& DeviceMemory::Allocate(std::size_t bytes, bool on_host) {
  if (!use_.Take(bytes)) throw Rejection{CUDA_ERROR_OUT_OF_MEMORY};

  // Far apart, and aligned no better than the driver promises.
  static CUdeviceptr last = 0x5000'0000'0100;
  last += CUdeviceptr{16} << 30;
  auto* const data = static_cast<std::byte*>(std::malloc(std::max<std::size_t>(bytes, 1)));
  if (data == nullptr) throw Rejection{CUDA_ERROR_OUT_OF_MEMORY};
  std::memset(data, 0xcd, std::min<std::size_t>(bytes, 1 << 20));
  return blocks_[last] = {last, bytes, on_host, {data, std::free}};
}

void DeviceMemory::Free(CUdeviceptr start) {
  if (const auto block = blocks_.extract(start)) use_.GiveBack(block.mapped().bytes);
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
