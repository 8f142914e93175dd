#include "agent/turns/device_lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <string>

namespace tunefleet::agent {
namespace {

using std::chrono::milliseconds;

// Each place in the queue is this long: room for 34 years of the clock's milliseconds.
constexpr std::int64_t kPlaceBytes = std::int64_t{1} << 40;
constexpr std::int64_t kPlaces = std::int64_t{1} << 22;

// No event tells of another process's unlocking, or freezing, so a waiter looks again this often.
constexpr milliseconds kShortestLook(1);
constexpr milliseconds kLongestLook(16);

// Since the node started, so the same for all its processes.
milliseconds Uptime() {
  return std::chrono::ceil<milliseconds>(std::chrono::steady_clock::now().time_since_epoch());
}

// The folder is open to all, so this follows no link and changes no file that it did not make.
Fd OpenSharedLockFile(const std::filesystem::path& path) {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  Fd file(open(path.c_str(), kFlags));
  if (!file && errno == ENOENT) {
    file.Reset(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
    if (file) fchmod(file.get(), 0666);  // Whatever the umask.
    if (!file && errno == EEXIST) file.Reset(open(path.c_str(), kFlags));
  }
  if (!file) throw SystemError("cannot open the device lock " + path.string());
  return file;
}

struct flock ByteRange(int type, std::int64_t start, std::int64_t length) {
  struct flock range{};
  range.l_type = static_cast<decltype(range.l_type)>(type);
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return range;
}

int LockType(DeviceLock::Mode mode) {
  return mode == DeviceLock::Mode::kShared ? F_RDLCK : F_WRLCK;
}

bool TryOccupy(const Fd& file, int type, std::int64_t place, milliseconds now) {
  struct flock range = ByteRange(type, place * kPlaceBytes, now.count());
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0;
}

void LeaveQueue(const Fd& file) {
  struct flock everything = ByteRange(F_UNLCK, 0, 0);
  fcntl(file.get(), F_OFD_SETLK, &everything);
}

struct OtherTurn {
  std::int64_t place;
  milliseconds last_life;
};

// Any one of the other turns in the places [first, end) that conflict with `type`.
std::optional<OtherTurn> FindConflict(const Fd& file, int type, std::int64_t first,
                                      std::int64_t end) {
  if (first >= end) return std::nullopt;
  struct flock range = ByteRange(type, first * kPlaceBytes, (end - first) * kPlaceBytes);
  if (fcntl(file.get(), F_OFD_GETLK, &range) != 0) throw SystemError("cannot read a device lock");
  if (range.l_type == F_UNLCK) return std::nullopt;
  return OtherTurn{std::max(first, range.l_start / kPlaceBytes), milliseconds(range.l_len)};
}

bool HasLiveConflict(const Fd& file, int type, std::int64_t first, std::int64_t end,
                     milliseconds alive_since) {
  const std::optional<OtherTurn> other = FindConflict(file, type, first, end);
  return other && (other->last_life >= alive_since ||
                   HasLiveConflict(file, type, first, other->place, alive_since) ||
                   HasLiveConflict(file, type, other->place + 1, end, alive_since));
}

// Occupies a place before looking behind it, so of two that join at once one sees the other.
// Fails if the last place is taken; places start again from 0 once the queue is empty.
std::optional<std::int64_t> JoinQueue(const Fd& file, int type, milliseconds now) {
  for (std::int64_t place = 0; place < kPlaces;) {
    const bool occupied = TryOccupy(file, type, place, now);
    if (!occupied && errno != EAGAIN && errno != EACCES) throw SystemError("cannot lock a device");
    const std::optional<OtherTurn> later = FindConflict(file, F_WRLCK, place, kPlaces);
    if (occupied && !later) return place;
    LeaveQueue(file);
    if (later) place = later->place + 1;
  }
  return std::nullopt;
}

}  // namespace

std::filesystem::path DefaultLockFolder() {
  for (const char* folder : {"/run/lock", "/dev/shm"}) {
    struct stat status{};
    if (stat(folder, &status) == 0 && (status.st_mode & S_IWOTH) != 0) return folder;
  }
  return "/tmp";
}

DeviceLock::Turn::Turn(DeviceLock& lock, Mode mode)
    : lock_(lock), mode_(mode), file_(OpenSharedLockFile(lock.path_)) {
  const MutexLock guard(lock_.mutex_);
  lock_.turns_.insert(this);
  if (lock_.heartbeat_asleep_) lock_.heartbeat_needed_.notify_one();
}

DeviceLock::Turn::~Turn() {
  const MutexLock lock(lock_.mutex_);
  LeaveQueue(file_);  // Closing is not enough: a child that is being forked holds a copy.
  lock_.turns_.erase(this);
  lock_.turn_ended_.notify_all();
}

bool DeviceLock::Turn::Lapsed() const {
  const MutexLock lock(lock_.mutex_);
  return LapsedAt(Uptime());
}

bool DeviceLock::Turn::Awaited() const {
  const MutexLock lock(lock_.mutex_);
  return HasLiveConflict(file_, LockType(mode_), *place_ + 1, kPlaces, Uptime() - lock_.patience_);
}

bool DeviceLock::Turn::LapsedAt(milliseconds now) const {
  return now - last_life_ > lock_.patience_;
}

bool DeviceLock::Turn::TryToBegin() {
  lock_.mutex_.AssertHeld();
  const milliseconds now = Uptime();
  if (!place_ || LapsedAt(now)) {
    LeaveQueue(file_);
    place_ = JoinQueue(file_, LockType(mode_), now);
    last_life_ = now;
  }
  return place_ && !HasLiveConflict(file_, LockType(mode_), 0, *place_, now - lock_.patience_);
}

void DeviceLock::Turn::ShowLife() {
  lock_.mutex_.AssertHeld();
  const milliseconds now = Uptime();
  if (place_ && !LapsedAt(now) && TryOccupy(file_, LockType(mode_), *place_, now)) last_life_ = now;
}

DeviceLock::DeviceLock(const std::filesystem::path& folder, std::string_view uuid,
                       milliseconds patience)
    : path_(folder / ("tunefleet-" + std::string(uuid) + ".lock")), patience_(patience) {
  std::error_code reported_below;
  std::filesystem::create_directories(folder, reported_below);
  OpenSharedLockFile(path_);  // So that a bad folder is reported at the start.
  heartbeat_ = std::jthread([this](const std::stop_token& stop) { KeepTurnsAlive(stop); });
}

std::unique_ptr<DeviceLock::Turn> DeviceLock::Take(Mode mode, const std::stop_token& stop) {
  auto turn = std::make_unique<Turn>(*this, mode);
  const MutexLock lock(mutex_);
  for (milliseconds pause = kShortestLook; !turn->TryToBegin();) {
    if (stop.stop_requested()) throw Error(Error::Code::kCancelled, "stopped waiting for a device");
    turn_ended_.wait_for(mutex_, pause);
    pause = std::min(2 * pause, kLongestLook);
  }
  return turn;
}

std::unique_ptr<DeviceLock::Turn> DeviceLock::TryTake(Mode mode) {
  auto turn = std::make_unique<Turn>(*this, mode);
  const MutexLock lock(mutex_);
  return turn->TryToBegin() ? std::move(turn) : nullptr;
}

void DeviceLock::KeepTurnsAlive(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  while (!stop.stop_requested()) {
    heartbeat_asleep_ = true;
    heartbeat_needed_.wait(mutex_, stop, [this]() REQUIRES(mutex_) { return !turns_.empty(); });
    heartbeat_asleep_ = false;
    for (Turn* turn : turns_) turn->ShowLife();
    heartbeat_needed_.wait_for(mutex_, stop, patience_ / 5, [] { return false; });
  }
}

}  // namespace tunefleet::agent
