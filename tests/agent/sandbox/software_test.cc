#include "agent/sandbox/software.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "platform/system/file.h"
#include "platform/system/isolation.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

class SoftwareTest : public testing::Test {
 protected:
  std::string Make(const std::string& file) {
    fs::create_directories((root_ / file).parent_path());
    WriteFile(root_ / file, "");
    return (root_ / file).parent_path();
  }

  // The folders and files that the variables open, from the test's folder.
  [[nodiscard]] std::vector<std::string> OpenedBy(const Variables& variables) const {
    const Isolation isolation{.readable = SoftwareIn(variables, {}, {root_ / "me/.local/share"})};
    std::vector<std::string> opened;
    for (const auto& [path, access] : isolation.Rules()) {
      opened.push_back(path.lexically_relative(root_));
    }
    return opened;
  }

  TempDir folder_;
  fs::path root_ = fs::canonical(folder_.path());
};

TEST_F(SoftwareTest, APartBringsItsInstallation) {
  Make("cuda/include/cuda.h");
  Make("conda/lib/libz.so");
  EXPECT_THAT(OpenedBy({{"PATH", Make("cuda/bin/nvcc") + "::." + ":" + Make("conda/bin/cc")}}),
              ElementsAre("conda", "cuda"));
  EXPECT_THAT(OpenedBy({{"ROCM_PATH", root_ / "conda"}, {"CUDA_HOME", root_ / "cuda"}}),
              ElementsAre("conda", "cuda"));
}

TEST_F(SoftwareTest, FlagsNameFolders) {
  EXPECT_THAT(OpenedBy({{"LDFLAGS", "-L" + Make("a/x") + " -Wl,-rpath," + Make("b/x") + " -lm"},
                        {"CPATH", Make("with space/x")}}),
              ElementsAre("a", "b", "with space"));
}

TEST_F(SoftwareTest, TheHomeFolderIsOpenedOnlyInParts) {
  Make("me/.local/lib/x");
  Make("me/.local/share/keys");
  Make("me/.cargo/credentials.toml");
  Make("me/script.h");
  const std::string path = Make("me/.local/bin/x") + ":" + Make("me/.cargo/bin/cargo");
  EXPECT_THAT(OpenedBy({{"PATH", path}, {"CPATH", root_ / "me"}, {"PYTHONPATH", root_}}),
              ElementsAre("me/.cargo/bin", "me/.local/bin", "me/.local/lib"));
}

TEST_F(SoftwareTest, PlacesOfWorkAndDataStayClosed) {
  Make("project/include/x.h");
  EXPECT_THAT(OpenedBy({{"SLURM_SUBMIT_DIR", root_ / "project"},
                        {"PWD", root_ / "project"},
                        {"HF_HOME", Make("models/token")}}),
              IsEmpty());
}

TEST_F(SoftwareTest, LinksLeadToOtherInstallations) {
  Make("python/lib/os.py");
  Make("venv/lib/x");
  const fs::path bin = Make("venv/bin/activate");
  fs::create_symlink(Make("python/bin/python3") + "/python3", bin / "python3");
  fs::create_symlink(Make("me/papers/tool") + "/tool", bin / "tool");
  EXPECT_THAT(OpenedBy({{"PATH", bin}}), ElementsAre("me/papers/tool", "python", "venv"));
}

}  // namespace
}  // namespace tunefleet::agent
