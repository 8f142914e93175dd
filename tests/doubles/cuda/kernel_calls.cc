// Modules, their functions and variables, and launches.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "tests/doubles/cuda/cubin.h"
#include "tests/doubles/cuda/driver.h"
#include "tests/doubles/cuda/quick_check_shortcut.h"
#include "tests/doubles/faults.h"
#include "tests/doubles/ptx/grid.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

namespace {

constexpr int kDefaultSharedBytes = 48 * 1024;

// A warp's registers come in units of 256, from one of four files of 16,384.
int ThreadsThatRegistersAllow(const Kernel& kernel) {
  const int for_a_warp = (std::max(kernel.registers, 1) * 32 + 255) / 256 * 256;
  return std::min(1024, 16384 / for_a_warp * 4 * 32);
}

void RequireLaunchable(const Kernel& kernel, const Grid& grid) {
  const auto& [x, y, z] = grid.threads;
  Require(std::ranges::count(grid.blocks, 0U) + std::ranges::count(grid.threads, 0U) == 0);
  Require(grid.blocks[0] <= 0x7fffffff && grid.blocks[1] <= 65535 && grid.blocks[2] <= 65535);
  Require(x <= 1024 && y <= 1024 && z <= 64 && x * y * z <= kernel.function.most_threads);
  Require(std::cmp_less_equal(grid.dynamic_shared_bytes, kernel.most_dynamic_bytes));
  Require(std::cmp_less_equal(x * y * z, ThreadsThatRegistersAllow(kernel)),
          CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

std::uint64_t VolumeOf(const std::array<unsigned, 3>& extents) {
  return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

int BlocksOnAUnit(const CardModel& model, const Kernel& kernel, std::size_t threads,
                  std::size_t dynamic_bytes) {
  const std::size_t in_warps = (threads + 31) / 32 * 32;
  const std::size_t share = model.capability < 80 ? 2 : 1;
  const std::size_t shared_bytes = kernel.function.shared_bytes + dynamic_bytes;
  return static_cast<int>(std::min(
      {32 / share, 2048 / share / in_warps, 65536 / (std::max(kernel.registers, 1) * in_warps),
       model.most_shared_bytes / std::max<std::size_t>(shared_bytes, 1)}));
}

void RequireClusters(const CardModel& model, const Kernel& kernel, const Grid& grid) {
  constexpr CUresult kBadSize = CUDA_ERROR_INVALID_CLUSTER_SIZE;
  const Function& function = kernel.function;
  if (grid.cluster[0] == 0) return Require(!function.needs_cluster, kBadSize);
  Require(model.capability >= 90);
  Require(function.cluster[0] == 0 || function.cluster == grid.cluster, kBadSize);
  Require(VolumeOf(grid.cluster) <=
              std::min(kernel.allows_large_clusters ? 16U : 8U, function.most_cluster_blocks),
          kBadSize);
  for (std::size_t axis = 0; axis < grid.cluster.size(); ++axis) {
    Require(grid.cluster[axis] != 0 && grid.blocks[axis] % grid.cluster[axis] == 0, kBadSize);
  }
}

// Refuses attributes that do not suit the card or the kernel.
Grid GridOf(const CUlaunchConfig& config, const CardModel& model, const Kernel& kernel) {
  Grid grid{.blocks = {config.gridDimX, config.gridDimY, config.gridDimZ},
            .threads = {config.blockDimX, config.blockDimY, config.blockDimZ},
            .dynamic_shared_bytes = config.sharedMemBytes,
            .cluster = kernel.function.cluster};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      grid.cooperative = attribute.value.cooperative != 0;
      continue;
    }
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE) continue;
    Require(attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CUDA_ERROR_NOT_SUPPORTED);
    const auto& [x, y, z] = attribute.value.clusterDim;
    Require(x != 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);
    grid.cluster = {x, y, z};
  }
  RequireClusters(model, kernel, grid);
  if (!grid.cooperative || VolumeOf(grid.threads) == 0) return grid;
  const int on_a_unit = BlocksOnAUnit(model, kernel, VolumeOf(grid.threads), config.sharedMemBytes);
  Require(std::cmp_less_equal(VolumeOf(grid.blocks), on_a_unit * model.multiprocessors),
          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  return grid;
}

bool LogLaunch(const Grid& grid, const CUlaunchConfig& config, const Kernel& kernel) {
  std::set<int> attributes;
  for (const CUlaunchAttribute& each : std::span(config.attrs, config.numAttrs)) {
    attributes.insert(each.id);
  }
  std::vector<std::string> parameters;
  parameters.reserve(grid.arguments.size());
  for (const auto& value : grid.arguments) parameters.push_back(JsonHex(value));
  std::ostringstream line;
  line << R"({"grid":)" << JsonList(grid.blocks) << R"(,"block":)" << JsonList(grid.threads)
       << R"(,"cluster":)" << JsonList(grid.cluster) << R"(,"cooperative":)" << std::boolalpha
       << grid.cooperative << R"(,"shared_bytes":)" << grid.dynamic_shared_bytes
       << R"(,"attributes":)" << JsonList(attributes) << R"(,"code":)" << kernel.code_digest
       << R"(,"parameters":)" << JsonList(parameters) << '}';
  return LogCall(line.str());
}

// A context starts with 1 KiB for each thread that the card can hold, and never gives back more.
void ReserveStacks(DriverContext& context, const Kernel& kernel) {
  constexpr std::size_t kFirstStackBytes = 1024;
  constexpr std::size_t kThreadsOfMultiprocessor = 2048;
  const std::size_t bytes =
      (std::max(kernel.module.local_bytes, kFirstStackBytes) - kFirstStackBytes) *
      kThreadsOfMultiprocessor * context.card.model.multiprocessors;
  if (bytes <= context.stack_bytes) return;
  Require(context.use.Take(bytes - context.stack_bytes), CUDA_ERROR_OUT_OF_MEMORY);
  context.stack_bytes = bytes;
}

// The README gives this model.
std::uint64_t RunKernel(DriverContext& context, const Kernel& kernel, const Grid& grid) {
  constexpr double kStartNs = 2000;
  constexpr double kColdCacheNs = 1000;
  const auto quick_check = kernel.module.functions.find("tunefleet_quick_check");
  if (quick_check != kernel.module.functions.end() && &quick_check->second == &kernel.function) {
    RunQuickCheck(kernel.module, kernel.function, grid, context.memory);
    return static_cast<std::uint64_t>(kStartNs);
  }
  const Effort effort = RunGrid(kernel.module, kernel.function, grid, context.memory);
  // It may have waited for something that the host did after queueing what follows.
  if (effort.read_host_memory) {
    context.card_ns = std::max(context.card_ns, context.host_ns);
    return effort.longest_sleep_ns;
  }
  Card& card = context.card;
  const double busy_ns = static_cast<double>(effort.longest_instructions) +
                         static_cast<double>(effort.warp_instructions) / card.model.multiprocessors;
  const double total_ns = kStartNs + busy_ns + static_cast<double>(effort.longest_sleep_ns) +
                          (std::exchange(context.cache_is_cold, false) ? kColdCacheNs : 0);
  card.activity = busy_ns / total_ns;
  return static_cast<std::uint64_t>(total_ns * Card::kFullClockMhz / card.SmClockMhz());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return InContext([&](DriverContext& context) {
    Require(handle != nullptr && image != nullptr);
    context.Finish();
    const Cubin cubin(image);
    Module module(cubin.ptx, context.memory);
    const int capability = std::atoi(module.target.substr(3).c_str());
    const int own = context.card.model.capability;
    Require(capability / 10 == own / 10 && capability <= own, CUDA_ERROR_NO_BINARY_FOR_GPU);
    *handle = context.modules.Add(std::make_shared<LoadedModule>(
        LoadedModule{std::move(module), cubin.registers, cubin.code_digest}));
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return InContext([&](DriverContext& context) {
    const std::shared_ptr<LoadedModule> loaded = context.modules.At(handle);
    context.Finish();
    for (const auto& [name, function] : loaded->functions) context.kernels.Remove(function);
    for (const auto& [name, global] : loaded->module.globals) context.memory.Free(global.constant);
    context.modules.Remove(handle);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return InContext([&](DriverContext& context) {
    LoadedModule& loaded = *context.modules.At(handle);
    const auto found = loaded.module.functions.find(name);
    Require(found != loaded.module.functions.end() && found->second.is_kernel,
            CUDA_ERROR_NOT_FOUND);
    if (!loaded.functions.contains(name)) {
      loaded.functions[name] = context.kernels.Add(std::make_shared<Kernel>(Kernel{
          loaded.module, found->second, loaded.registers[name],
          kDefaultSharedBytes - static_cast<int>(found->second.shared_bytes), loaded.code_digest}));
    }
    *function = loaded.functions[name];
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUmodule handle,
                           const char* name) {
  return InContext([&](DriverContext& context) {
    const auto& globals = context.modules.At(handle)->module.globals;
    Require(globals.contains(name), CUDA_ERROR_NOT_FOUND);
    if (address != nullptr) *address = globals.at(name).constant;
    if (bytes != nullptr) *bytes = globals.at(name).bytes;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return InContext([&](DriverContext& context) {
    const Kernel& kernel = *context.kernels.At(function);
    const std::map<CUfunction_attribute, int> attributes = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
         std::min<int>(kernel.function.most_threads, ThreadsThatRegistersAllow(kernel))},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.function.shared_bytes},
        {CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, kernel.function.needs_cluster ? 1 : 0},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, kernel.function.cluster[0]},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, kernel.function.cluster[1]},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, kernel.function.cluster[2]},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel.module.local_bytes},
        {CU_FUNC_ATTRIBUTE_NUM_REGS, kernel.registers},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.most_dynamic_bytes}};
    Require(attributes.contains(attribute));
    *value = attributes.at(attribute);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return InContext([&](DriverContext& context) {
    Kernel& kernel = *context.kernels.At(function);
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      Require(context.card.model.capability >= 90 && (value == 0 || value == 1));
      kernel.allows_large_clusters = value == 1;
      return;
    }
    Require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0);
    Require(std::cmp_less_equal(value + kernel.function.shared_bytes,
                                context.card.model.most_shared_bytes));
    kernel.most_dynamic_bytes = value;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     std::size_t shared_bytes) {
  return InContext([&](DriverContext& context) {
    Require(blocks != nullptr && threads > 0);
    *blocks =
        BlocksOnAUnit(context.card.model, *context.kernels.At(function), threads, shared_bytes);
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function,
                                      const CUlaunchConfig* config) {
  return InContext([&](DriverContext& context) {
    const CardModel& model = context.card.model;
    const Kernel& kernel = *context.kernels.At(function);
    const Grid grid = GridOf(*config, model, kernel);
    Require(grid.cluster[0] != 0);
    *clusters = model.multiprocessors / static_cast<int>(VolumeOf(grid.cluster)) *
                BlocksOnAUnit(model, kernel, VolumeOf(grid.threads), grid.dynamic_shared_bytes);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return InContext([&](DriverContext& context) {
    constexpr std::uint64_t kCallNs = 8000;
    const std::shared_ptr<Kernel> kernel = context.kernels.At(function);
    Grid grid = GridOf(*config, context.card.model, *kernel);
    RequireLaunchable(*kernel, grid);
    ReserveStacks(context, *kernel);
    if (grid.blocks[0] > 1 && HasFault(context.card, "lost_block")) --grid.blocks[0];
    while (HasFault(context.card, "hang")) pause();
    Require(extra == nullptr && (arguments != nullptr || kernel->function.parameters.empty()));
    for (const Operand& parameter : kernel->function.parameters) {
      const auto* const value = static_cast<const std::byte*>(arguments[grid.arguments.size()]);
      Require(value != nullptr);
      grid.arguments.emplace_back(value, value + parameter.bytes);
    }
    const bool is_left_out =
        kernel->function.lacks_instructions && LogLaunch(grid, *config, *kernel);
    // Lazy loading waits for the card.
    if (!std::exchange(kernel->launched, true)) context.Finish();
    context.Enqueue(config->hStream, kCallNs, [&context, kernel, grid, is_left_out] {
      return is_left_out ? kCallNs : RunKernel(context, *kernel, grid);
    });
    if (NumberFromEnvironment("CUDA_LAUNCH_BLOCKING", 0) != 0) context.Finish();
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                                 block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
