// What needs a card whose times are exact and whose state can be steered.

#include <cuda.h>

#include <cstdlib>

#include "agent/backends/artifact.h"
#include "agent/backends/nvml/nvml_api.h"
#include "agent/backends/sensors.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

using testing::HasSubstr;

class WithVariable {
 public:
  WithVariable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  WithVariable(const WithVariable&) = delete;
  WithVariable& operator=(const WithVariable&) = delete;
  ~WithVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

class OnTheDouble : public testing::Test {
 protected:
  // Launches that take 100 µs each, and 2 µs to start.
  std::unique_ptr<Launch> Sleeps(int steps) {
    Program& program = bench.Load("__global__ void k() { __nanosleep(100000); }", "k");
    std::unique_ptr<Launch> launch = program.Prepare(std::vector<Step>(steps, {"k"}));
    (void)launch->Run({});
    return launch;
  }
  static double Microseconds(Launch& launch, const RunOptions& options = {}) {
    return launch.Run(options).count() * 1000;
  }

  WithVariable cards{"TUNEFLEET_DOUBLE_CARDS", "a100,t4,h100"};
  WithVariable visible{"CUDA_VISIBLE_DEVICES", "0,1,2"};
  WithVariable line_info{"TUNEFLEET_CUDA_LINEINFO", "1"};
  Device card = FindDevice("cuda", 0);
  Workbench bench{card, "cuda"};
};

TEST_F(OnTheDouble, ACardIsNamedByWhatChangesItsSpeed) {
  EXPECT_EQ(card.name, "NVIDIA A100 Double (108 SMs, 5120-bit, ECC)");
  EXPECT_EQ(card.architecture, "sm_80");
  EXPECT_EQ(card.uuid, "GPU-d00b1e00-0000-0000-0000-000000005000");
  EXPECT_EQ(std::get<std::int64_t>(card.limits.at("max_shared_bytes")), 163 * 1024);
}

TEST_F(OnTheDouble, AStructMustFillItsSymbol) {
  Program& program = bench.Load({.source = "__constant__ int2 p; __global__ void k() {}",
                                 .entries = {"k"},
                                 .symbols = {"p"}});
  program.WriteSymbol("p", std::vector<std::byte>(8), /*is_whole=*/true);
  program.WriteSymbol("p", std::vector<std::byte>(4), /*is_whole=*/false);
  EXPECT_THAT([&] { program.WriteSymbol("p", std::vector<std::byte>(4), /*is_whole=*/true); },
              IsRefused("holds 8 bytes, but its argument has 4"));
}

TEST_F(OnTheDouble, EachRunGetsItsTensorMapAfresh) {
  Workbench hopper(FindDevice("cuda", 2), "cuda");
  Program& program = hopper.Load(R"(
struct alignas(64) CUtensorMap_st { int words[32]; };
__global__ void k(int* out, CUtensorMap_st* map) { *out = map->words[0]++; })",
                                 "k");
  Argument map = hopper.Upload(std::vector<int>(4));
  map.kind = Argument::Kind::kTensorMap;
  map.shape = map.box = {4};
  const Argument out = hopper.Upload(std::vector<int>(1));
  const auto launch = Prepare(program, {"k", {}, 0, {out, map}});
  (void)launch->Run({});
  const std::vector<int> first = Download<int>(out);
  (void)launch->Run({});
  EXPECT_EQ(Download<int>(out), first);
}

TEST_F(OnTheDouble, ANewDriverIsToldApartAndAnOldOneExplained) {
  const WithVariable newer("TUNEFLEET_DOUBLE_CUDA_VERSION", "14020");
  EXPECT_THAT(FindDevice("cuda", 0).driver, HasSubstr("CUDA 14.2"));
  EXPECT_EQ(FindDevice("cuda", 0).toolkit, card.toolkit);
  const WithVariable older("TUNEFLEET_DOUBLE_CUDA_VERSION", "11080");
  EXPECT_THAT(DiscoverDevices({.backend = "cuda"}).missing.at(0).reason, HasSubstr("too old"));
}

TEST_F(OnTheDouble, LaunchLatencyStaysOutOfTheTime) {
  EXPECT_NEAR(Microseconds(*Sleeps(1)), 102, 0.1);
  EXPECT_NEAR(Microseconds(*Sleeps(3)), 306, 0.1);
}

TEST_F(OnTheDouble, TheCacheIsFlushedOutsideTheTime) {
  const auto launch = Sleeps(1);
  EXPECT_NEAR(Microseconds(*launch, {.flush_cache = true}), 103, 0.1);
  EXPECT_NEAR(Microseconds(*launch), 102, 0.1);
}

TEST_F(OnTheDouble, LaunchesThatBlockDoNotDeadlock) {
  const WithVariable blocking("CUDA_LAUNCH_BLOCKING", "1");
  const auto launch = Sleeps(1);
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(Microseconds(*launch), 112, 3);
}

TEST_F(OnTheDouble, TwoCardsWorkInOneProcessButNotWithEachOthersCode) {
  const auto first = Sleeps(1);
  Workbench other(FindDevice("cuda", 1), "cuda");
  const auto second = Prepare(other.Load("__global__ void k() {}", "k"), {"k"});
  EXPECT_GT(Microseconds(*first), 100);
  EXPECT_LT(Microseconds(*second), 100);
  const Compilation built = bench.Compile({.source = "__global__ void k() {}", .entries = {"k"}});
  EXPECT_THAT([&] { return other.context().Load(built.artifact); },
              Fails(DeviceError::Kind::kMachine, "CUDA_ERROR_NO_BINARY_FOR_GPU"));
}

TEST_F(OnTheDouble, MemoryThatIsTakenIsTheMachinesFailureAndComesBack) {
  constexpr std::size_t kMoreThanHalf = 600 << 20;
  auto taken = bench.context().Allocate(kMoreThanHalf);
  EXPECT_THAT([&] { return bench.context().Allocate(kMoreThanHalf); },
              Fails(DeviceError::Kind::kMachine, "CUDA_ERROR_OUT_OF_MEMORY"));
  taken.reset();
  EXPECT_NO_THROW((void)bench.context().Allocate(kMoreThanHalf));
}

TEST_F(OnTheDouble, SensorsTellHeatFromALock) {
  const TempDir folder;
  const WithVariable settings("TUNEFLEET_DOUBLE_SETTINGS", folder.path());
  const std::unique_ptr<Sensors> sensors = OpenSensors(card);
  EXPECT_EQ(sensors->DefaultSmClockMhz(), 1400);
  sensors->LockSmClockMhz(700);
  EXPECT_EQ(sensors->SmClockMhz(), 700);
  EXPECT_EQ(sensors->ClockSlowdown(), Slowdown::kNone);
  EXPECT_NEAR(Microseconds(*Sleeps(1)), 204, 0.1);
  sensors->UnlockSmClock();

  const WithVariable heat("TUNEFLEET_DOUBLE_THROTTLE_EVERY", "1");
  EXPECT_EQ(sensors->SmClockMhz(), 700);
  EXPECT_EQ(sensors->ClockSlowdown(), Slowdown::kBrake);
  EXPECT_EQ(sensors->TemperatureC(), 90);
}

TEST_F(OnTheDouble, SettingsNeedPermissionAndAValueInRange) {
  constexpr auto kMachine = DeviceError::Kind::kMachine;
  const std::unique_ptr<Sensors> sensors = OpenSensors(card);
  EXPECT_THAT([&] { sensors->SetPowerLimitW(200); }, Fails(kMachine, "must run as root"));

  const TempDir folder;
  const WithVariable settings("TUNEFLEET_DOUBLE_SETTINGS", folder.path());
  EXPECT_THAT([&] { sensors->SetPowerLimitW(50); }, IsRefused("100 to 400 W"));
  EXPECT_THAT([&] { sensors->LockSmClockMhz(9000); }, IsRefused("up to 1400 MHz"));
  EXPECT_THAT([&] { OpenSensors(FindDevice("cuda", 1))->LockMemoryClockMhz(800); },
              Fails(kMachine, "Not Supported"));
  sensors->SetPowerLimitW(212.5);
  sensors->LockMemoryClockMhz(800);
  EXPECT_EQ(sensors->PowerLimitW(), 212.5);
  EXPECT_EQ(sensors->MemoryClockMhz(), 800);
  sensors->SetPowerLimitW(400);
  sensors->UnlockMemoryClock();
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

// A double that took anything would prove nothing.
TEST_F(OnTheDouble, WrongCallsAreRejected) {
  const Compilation built =
      bench.Compile({.source = "extern \"C\" __global__ void k() {}", .entries = {"k"}});
  const std::string cubin = Artifact::Decode(built.artifact, card.toolkit).code;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_EQ(cuModuleLoadData(&module, "no cubin"), CUDA_ERROR_INVALID_IMAGE);
  ASSERT_EQ(cuModuleLoadData(&module, cubin.data()), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "other"), CUDA_ERROR_NOT_FOUND);
  ASSERT_EQ(cuModuleGetFunction(&function, module, "k"), CUDA_SUCCESS);
  const auto launch = [&](unsigned threads, unsigned shared_bytes) {
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared_bytes, {}, nullptr, nullptr);
  };
  EXPECT_EQ(launch(1025, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch(1, 48 * 1024 + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch(1024, 48 * 1024), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleUnload(module), CUDA_SUCCESS);
  EXPECT_EQ(launch(1, 0), CUDA_ERROR_INVALID_HANDLE);

  CUevent event = nullptr;
  float elapsed_ms = 0;
  ASSERT_EQ(cuEventCreate(&event, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuEventElapsedTime(&elapsed_ms, event, event), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventRecord(event, nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuEventElapsedTime(&elapsed_ms, event, event), CUDA_ERROR_NOT_READY);

  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_EQ(cuMemAlloc(&address, 4), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyHtoD(address + 1, "abcd", 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(address), CUDA_SUCCESS);
  EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxSetCurrent(nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);

  unsigned milliwatts = 0;
  ASSERT_EQ(nvmlInit_v2(), NVML_SUCCESS);
  EXPECT_EQ(nvmlDeviceGetPowerUsage(nullptr, &milliwatts), NVML_ERROR_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace tunefleet::agent
