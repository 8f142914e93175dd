#include "tests/doubles/card_use.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>

namespace tunefleet::doubles {
namespace {

// The file's first byte stands for the whole card. Each context has a place after it, where the
// length of its lock is the memory that it holds.
constexpr std::int64_t kPlaceBytes = std::int64_t{1} << 34;
constexpr std::int64_t kPlacesOfProcess = 16;
constexpr std::int64_t kEnd = std::int64_t{1} << 62;

struct flock Range(int type, std::int64_t start, std::int64_t length) {
  struct flock range{};
  range.l_type = static_cast<decltype(range.l_type)>(type);
  range.l_start = start;
  range.l_len = length;
  return range;
}

bool SetLock(int file, int type, std::int64_t start, std::int64_t length) {
  struct flock range = Range(type, start, length);
  return fcntl(file, F_OFD_SETLK, &range) == 0;
}

std::size_t HeldByOthers(int file, std::int64_t start, std::int64_t end) {
  struct flock range = Range(F_WRLCK, start, end - start);
  if (start >= end || fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return 0;
  return range.l_len + HeldByOthers(file, start, range.l_start) +
         HeldByOthers(file, range.l_start + range.l_len, end);
}

std::int64_t NewPlace() {
  static std::atomic<std::int64_t> contexts = 0;
  return (getpid() * kPlacesOfProcess + contexts++ % kPlacesOfProcess) * kPlaceBytes;
}

}  // namespace

CardUse::CardUse(const Card& card) : place_(NewPlace()) {
  const char* const folder = std::getenv("TUNEFLEET_DOUBLE_NODE");
  if (folder == nullptr) return;
  file_ = open((folder + ("/" + card.UuidText())).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (NumberFromEnvironment("TUNEFLEET_DOUBLE_EXCLUSIVE", 0) != 0) {
    admitted_ = SetLock(file_, F_WRLCK, 0, 1);
  }
}

CardUse::~CardUse() {
  if (file_ >= 0) close(file_);
}

bool CardUse::Take(std::size_t bytes) {
  const std::size_t taken = bytes_ + HeldByOthers(file_, kPlaceBytes, kEnd);
  if (bytes > Card::MemoryBytes() || taken + bytes > Card::MemoryBytes()) return false;
  bytes_ += bytes;
  Publish();
  return true;
}

void CardUse::GiveBack(std::size_t bytes) {
  bytes_ -= bytes;
  Publish();
}

void CardUse::Publish() const {
  SetLock(file_, F_UNLCK, place_, kPlaceBytes);
  if (bytes_ > 0) SetLock(file_, F_WRLCK, place_, static_cast<std::int64_t>(bytes_));
}

}  // namespace tunefleet::doubles
