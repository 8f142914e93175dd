#include "platform/system/file.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>

#include "platform/system/file_lock.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {
namespace {

namespace fs = std::filesystem;

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(FileTest, ReadsBackWhatWasWritten) {
  const TempDir folder;
  const fs::path path = folder.path() / "a b";
  for (const std::string& bytes : {std::string(200'000, '\0'), std::string("x"), std::string()}) {
    WriteFileAtomically(path, bytes);
    EXPECT_EQ(ReadFile(path), bytes);
    EXPECT_EQ(MappedFile(path).text(), bytes);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(FileTest, AnAtomicWriteLeavesReadersTheOldFile) {
  const TempDir folder;
  WriteFile(folder.path() / "f", "old");
  const MappedFile reader(folder.path() / "f");
  WriteFileAtomically(folder.path() / "f", "new");
  EXPECT_EQ(reader.text(), "old");
}

TEST(FileTest, ErrorsNameThePathAndTheCause) {
  EXPECT_EQ(ErrorOf([] { (void)ReadFile("/no/such"); }),
            "cannot read /no/such: No such file or directory");
  EXPECT_EQ(ErrorOf([] { (void)ReadFile("/"); }), "cannot read /: Is a directory");
  EXPECT_EQ(ErrorOf([] { (void)ReadFile("/dev/zero", 10); }),
            "cannot read /dev/zero: it is over the limit of 10 bytes");
  EXPECT_EQ(ErrorOf([] { MappedFile file("/"); }), "cannot read /: it is not a regular file");
  EXPECT_EQ(ErrorOf([] { WriteFileAtomically("/no/such", "x"); }),
            "cannot write /no/such: No such file or directory");
  EXPECT_EQ(ErrorOf([] { WriteFile("/dev/full", "x"); }),
            "cannot write /dev/full: No space left on device");
}

TEST(FileTest, PrivateFoldersAreTheOwnersAlone) {
  fs::path path;
  {
    const TempDir folder;
    path = folder.path();
    MakePrivateFolder(path / "a/b/");
    MakePrivateFolder(path / "a/b");
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(path / "a/b").permissions(), fs::perms::owner_all);
    WriteFile(path / "file", "");
    EXPECT_THROW(MakePrivateFolder(path / "file"), Error);
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST(FileLockTest, SharedHoldersExcludeOnlyAnExclusiveOne) {
  const TempDir folder;
  const fs::path path = folder.path() / "lock";
  {
    const FileLock shared = FileLock::Acquire(path, FileLock::Mode::kShared);
    EXPECT_TRUE(FileLock::TryAcquire(path, FileLock::Mode::kShared));
    EXPECT_FALSE(FileLock::TryAcquire(path));
  }
  const auto exclusive = FileLock::TryAcquire(path);
  EXPECT_TRUE(exclusive);
  EXPECT_FALSE(FileLock::TryAcquire(path, FileLock::Mode::kShared));
}

TEST(HostTest, FindsPrograms) {
  EXPECT_EQ(FindOnPath("sh").value_or("").filename(), "sh");
  EXPECT_FALSE(FindOnPath("no-such-program"));
  EXPECT_FALSE(FindOnPath("/usr"));
  EXPECT_EQ(FindSiblingProgram(ExecutablePath().filename().string()), ExecutablePath());
  EXPECT_THROW((void)FindSiblingProgram("no-such-program"), Error);
}

TEST(HostTest, TheHomeHasADefault) {
  setenv("TUNEFLEET_HOME", "", 1);
  EXPECT_TRUE(TunefleetHome().string().ends_with("/.local/share/tunefleet"));
  setenv("TUNEFLEET_HOME", "relative", 1);
  EXPECT_EQ(TunefleetHome(), fs::current_path() / "relative");
}

TEST(HostTest, DescribesTheMachine) {
  EXPECT_EQ(HostName() + "\n", ReadFile("/proc/sys/kernel/hostname"));
  EXPECT_GE(UsableCores(), 1);
  EXPECT_EQ(RandomId().size(), 32U);
  EXPECT_NE(RandomId(), RandomId());
}

}  // namespace
}  // namespace tunefleet
