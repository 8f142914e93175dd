#include "agent/backends/host/host_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "agent/backends/checks.h"

namespace tunefleet::agent {

HostBuffer::HostBuffer(std::size_t bytes) : size_(bytes), page_bytes_(sysconf(_SC_PAGESIZE)) {
  const std::size_t usable = (bytes + page_bytes_ - 1) / page_bytes_ * page_bytes_;
  const std::size_t total = usable + 2 * page_bytes_;
  void* const start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start != MAP_FAILED) {
    mapping_ = {static_cast<std::byte*>(start), total};
    if (mprotect(&mapping_[page_bytes_], usable, PROT_READ | PROT_WRITE) == 0) return;
    munmap(start, total);
  }
  throw MachineFailure(fmt::format("there is no memory left for a buffer of {} bytes", bytes));
}

HostBuffer::~HostBuffer() { munmap(mapping_.data(), mapping_.size()); }

std::span<std::byte> HostBuffer::Range(std::size_t offset, std::size_t bytes) {
  RequireRange(*this, offset, bytes);
  return mapping_.subspan(page_bytes_ + offset, bytes);
}

std::uint64_t HostBuffer::address() const {
  return reinterpret_cast<std::uintptr_t>(mapping_.data()) + page_bytes_;
}

void HostBuffer::Write(std::size_t offset, std::span<const std::byte> data) {
  std::byte* const to = Range(offset, data.size()).data();
  if (!data.empty()) std::memcpy(to, data.data(), data.size());
}

void HostBuffer::Read(std::size_t offset, std::span<std::byte> data) {
  const std::byte* const from = Range(offset, data.size()).data();
  if (!data.empty()) std::memcpy(data.data(), from, data.size());
}

void HostBuffer::Fill(std::size_t offset, std::size_t bytes, std::byte value) {
  std::memset(Range(offset, bytes).data(), std::to_integer<int>(value), bytes);
}

void HostBuffer::CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                          std::size_t bytes) {
  source.Read(source_offset, Range(offset, bytes));
}

}  // namespace tunefleet::agent
