#include "platform/isolation/landlock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "platform/system/fd.h"

namespace tunefleet {
namespace {

// The kernel's interface, since we build with older headers than the kernels that we run on. The
// calls have these numbers on x86-64 and on Arm.
constexpr long kCreateRulesetCall = 444;
constexpr long kAddRuleCall = 445;
constexpr long kRestrictSelfCall = 446;
constexpr unsigned kAskForVersion = 1;
constexpr int kPathBeneathRule = 1;

constexpr std::uint64_t kExecuteRight = 1 << 0;
constexpr std::uint64_t kWriteFileRight = 1 << 1;
constexpr std::uint64_t kReadFileRight = 1 << 2;
constexpr std::uint64_t kListRight = 1 << 3;
constexpr std::uint64_t kRightsOfFirstVersion = (1 << 13) - 1;
constexpr std::uint64_t kMoveRight = 1 << 13;
constexpr std::uint64_t kTruncateRight = 1 << 14;
constexpr std::uint64_t kConnectRight = 1 << 16;
constexpr std::uint64_t kAbstractSocketsAndSignals = 3;

constexpr int kLandlockStopsTruncation = 3;

constexpr std::uint64_t kRightsToRead = kExecuteRight | kReadFileRight | kListRight | kConnectRight;
constexpr std::uint64_t kRightsOfFiles =
    kExecuteRight | kWriteFileRight | kReadFileRight | kTruncateRight | kConnectRight;

struct RulesetAttributes {
  std::uint64_t file_rights = 0;
  std::uint64_t network_rights = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathBeneath {
  std::uint64_t rights;
  std::int32_t fd;
};

RulesetAttributes AllThatIsKnownTo(int version) {
  RulesetAttributes known{.file_rights = kRightsOfFirstVersion};
  if (version >= kLandlockMovesFiles) known.file_rights |= kMoveRight;
  if (version >= kLandlockStopsTruncation) known.file_rights |= kTruncateRight;
  if (version >= kLandlockStopsConnections) known.file_rights |= kConnectRight;
  if (version >= kLandlockStopsSignals) known.scopes = kAbstractSocketsAndSignals;
  return known;
}

// Landlock can only grant, so a folder with something hidden in it is granted entry by entry.
void Grant(const Fd& ruleset, const FileRules& rules, const std::filesystem::path& path,
           std::uint64_t rights) {
  if (AccessTo(rules, path) == FileAccess::kNone) return;
  if (!HiddenIn(rules, path).empty()) {
    std::error_code unlisted;
    for (const auto& entry : std::filesystem::directory_iterator(path, unlisted)) {
      Grant(ruleset, rules, entry.path(), rights);
    }
    return;
  }
  const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0 || S_ISLNK(facts.st_mode)) return;
  const PathBeneath rule{S_ISDIR(facts.st_mode) ? rights : rights & kRightsOfFiles, file.get()};
  if (syscall(kAddRuleCall, ruleset.get(), kPathBeneathRule, &rule, 0) != 0) {
    throw SystemError("Landlock refuses a rule for " + path.string());
  }
}

}  // namespace

int LandlockVersion() {
  return static_cast<int>(std::max(0L, syscall(kCreateRulesetCall, nullptr, 0, kAskForVersion)));
}

void RestrictWithLandlock(const FileRules& rules) {
  const RulesetAttributes known = AllThatIsKnownTo(LandlockVersion());
  const Fd ruleset(static_cast<int>(syscall(kCreateRulesetCall, &known, sizeof known, 0)));
  if (!ruleset) throw SystemError("cannot use Landlock");
  for (const auto& [path, access] : rules) {
    Grant(ruleset, rules, path,
          access == FileAccess::kWrite ? known.file_rights : known.file_rights & kRightsToRead);
  }
  if (syscall(kRestrictSelfCall, ruleset.get(), 0) != 0) throw SystemError("cannot use Landlock");
}

}  // namespace tunefleet
