#include "platform/device/device.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/base/error.h"
#include "platform/device/host/compilers.h"
#include "platform/device/naming.h"
#include "platform/device/shared_library.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Naming, TidiesWhatDriversPadAndMangle) {
  using namespace std::string_view_literals;
  EXPECT_EQ(TidyName("  Intel(R)  Xeon(R)\tCPU \0junk"sv), "Intel(R) Xeon(R) CPU");
  EXPECT_EQ(TidyName("Radeon\xff"), "Radeon?");
  EXPECT_EQ(VendorName("Advanced Micro Devices, Inc."), "amd");
  EXPECT_EQ(VendorName("NVIDIA Corporation"), "nvidia");
  EXPECT_EQ(VendorName("GenuineIntel"), "intel");
  EXPECT_EQ(VendorName("ARM Ltd"), "arm ltd");
}

TEST(Naming, WritesAUuidAsNvidiaDoes) {
  std::array<std::byte, 16> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(17 * i);
  EXPECT_EQ(UuidText(bytes), "00112233-4455-6677-8899-aabbccddeeff");
}

TEST(Discovery, AccountsForEveryBackendAndPutsGpusFirst) {
  const Discovery found = DiscoverDevices();
  std::set<std::string> backends;
  for (const Device& device : found.devices) {
    backends.insert(device.backend);
    EXPECT_EQ(device.limits.size(), DeviceLimitNames().size());
    EXPECT_EQ(device.uuid == CpuUuid(), device.kind == DeviceKind::kCpu) << device.name;
  }
  for (const MissingBackend& missing : found.missing) {
    EXPECT_TRUE(backends.insert(missing.backend).second);
    EXPECT_NE(missing.reason, "");
    EXPECT_NE(missing.remedy, "");
  }
  EXPECT_THAT(backends, ElementsAre("cuda", "hip", "host", "opencl"));
  EXPECT_TRUE(std::ranges::is_sorted(found.devices, {}, &Device::kind));
}

TEST(Discovery, LooksOnlyWhereTheFilterPoints) {
  const Discovery found = DiscoverDevices({.language = "c++"});
  EXPECT_THAT(found.devices, testing::Contains(testing::_));
  EXPECT_THAT(found.devices, testing::Each(testing::Field(&Device::backend, "host")));
  EXPECT_THAT(found.missing, testing::IsEmpty());
  EXPECT_THAT([] { return FindDevice("opencl", 999); }, ThrowsMessage<Error>(HasSubstr("999")));
  EXPECT_THAT([] { return FindDevice("host", -1); }, ThrowsMessage<Error>(HasSubstr("-1")));
}

TEST(SharedLibrary, NamesWhatIsMissing) {
  EXPECT_THAT([] { SharedLibrary("libnonesuch.so.1"); },
              ThrowsMessage<Error>(HasSubstr("libnonesuch.so.1")));
  double (*function)(double) = nullptr;
  const SharedLibrary library("libm.so.6");
  EXPECT_THAT([&] { library.Bind(function, "nonesuch"); },
              ThrowsMessage<Error>(HasSubstr("lacks nonesuch")));
  library.Bind(function, "cbrt");
  EXPECT_DOUBLE_EQ(function(8), 2);
}

// PATH holds only the compilers that a test puts there.
class HostCompilers : public testing::Test {
 protected:
  HostCompilers() { setenv("PATH", folder_.path().c_str(), 1); }
  ~HostCompilers() override { setenv("PATH", path_before_.c_str(), 1); }

  void Install(const std::string& name, const std::string& script) {
    WriteFile(folder_.path() / name, "#!/bin/sh\n" + script + "\n");
    std::filesystem::permissions(folder_.path() / name, std::filesystem::perms::owner_all);
  }
  void Link(const std::string& name, const std::string& to) {
    std::filesystem::create_symlink(to, folder_.path() / name);
  }

 private:
  TempDir folder_;
  std::string path_before_ = std::getenv("PATH");
};

TEST_F(HostCompilers, AreOneDeviceForEachVersionThatWorks) {
  Install("gcc-12", "echo 12.2.0");
  Install("g++-12", "");
  Link("gcc", "gcc-12");
  Install("clang", "exit 1");
  Install("gcc-14", "echo 14.1.0");
  Install("gfortran-14", "");

  const std::vector<Device> devices = DiscoverDevices({.backend = "host"}).devices;
  ASSERT_EQ(devices.size(), 2);
  EXPECT_EQ(devices[0].toolkit, "gcc 12.2.0");
  EXPECT_THAT(devices[0].languages, ElementsAre("c", "c++"));
  EXPECT_EQ(HostCompilerProgram(devices[0], "c++"), "g++-12");
  EXPECT_TRUE(CanCompile(devices[0], "c", "gcc-12"));
  EXPECT_FALSE(CanCompile(devices[0], "c", "gcc-14"));
  EXPECT_EQ(devices[1].toolkit, "gcc 14.1.0");
  EXPECT_THAT(devices[1].languages, ElementsAre("c", "fortran"));
  EXPECT_EQ(FindDevice("host", devices[1].index), devices[1]);
}

TEST_F(HostCompilers, AreReportedWhenMissing) {
  EXPECT_THAT(DiscoverDevices({.backend = "host"}).missing.at(0).reason,
              HasSubstr("no working gcc"));
  Install("gcc", "echo 12.2.0");
  EXPECT_EQ(DiscoverDevices({.language = "fortran"}).missing.at(0).reason,
            "no compiler for fortran");
}

}  // namespace
}  // namespace tunefleet
