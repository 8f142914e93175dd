#include "platform/device/nvrtc_places.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {
namespace {

TEST(NvrtcPlaces, AnEnvironmentsPackagesComeAfterTheSystems) {
  const TempDir prefix;
  const std::filesystem::path nvidia = prefix.path() / "lib64/python3.12/site-packages/nvidia";
  std::filesystem::create_directories(nvidia);
  setenv("CONDA_PREFIX", prefix.path().c_str(), 1);
  const std::vector<std::string> twelve = NvrtcCandidates(12);
  const std::vector<std::string> thirteen = NvrtcCandidates(13);
  unsetenv("CONDA_PREFIX");
  for (const auto& path :
       {nvidia / "cuda_nvrtc/lib/libnvrtc.so.12", prefix.path() / "lib/libnvrtc.so.12"}) {
    EXPECT_THAT(std::vector(std::ranges::find(twelve, "libnvrtc.so.12"), twelve.end()),
                testing::Contains(path.string()));
  }
  EXPECT_THAT(thirteen, testing::Contains((nvidia / "cu13/lib/libnvrtc.so.13").string()));
}

TEST(NvrtcPlaces, HeadersAreThoseOfTheSameVersion) {
  const TempDir folder;
  const std::filesystem::path& nvidia = folder.path();
  for (const char* name : {"cuda_runtime/include", "cuda_cccl/include", "cu13/include/cccl"}) {
    std::filesystem::create_directories(nvidia / name);
  }
  EXPECT_THAT(NvrtcIncludeDirs(nvidia / "cu13/lib"), testing::IsEmpty());
  WriteFile(nvidia / "cu13/include/cuda_fp16.h", "");
  EXPECT_THAT(NvrtcIncludeDirs(nvidia / "cu13/lib"),
              testing::ElementsAre(nvidia / "cu13/include", nvidia / "cu13/include/cccl"));
  EXPECT_THAT(NvrtcIncludeDirs(nvidia / "cuda_nvrtc/lib"),
              testing::ElementsAre(nvidia / "cuda_runtime/include", nvidia / "cuda_cccl/include"));
}

}  // namespace
}  // namespace tunefleet
