// Modules and launches. What a kernel is and may do comes from the real code object.

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/doubles/hip/runtime.h"
#include "tests/doubles/hip/twin.h"

namespace tunefleet::doubles {
namespace {

struct AmdModule {
  nlohmann::json kernels;
  std::map<std::string, std::string> twin_symbols;
};

struct AmdKernel {
  hipModule_t module;
  unsigned max_threads;
  int shared_bytes;
};

// By the handles of their twins.
std::map<hipModule_t, AmdModule> amd_modules;
std::map<hipFunction_t, AmdKernel> amd_kernels;

template <typename Record>
Record RecordIn(const char* place) {
  Record record;
  std::memcpy(&record, place, sizeof record);
  return record;
}

nlohmann::json MetadataOf(const char* file) {
  Expect(std::strncmp(file, ELFMAG, SELFMAG) == 0, hipErrorInvalidImage);
  const auto header = RecordIn<Elf64_Ehdr>(file);
  Expect(header.e_machine == EM_AMDGPU && header.e_type == ET_DYN, hipErrorInvalidImage);
  for (std::size_t i = 0;; ++i) {
    Expect(i < header.e_phnum, hipErrorInvalidImage);
    const auto segment = RecordIn<Elf64_Phdr>(file + header.e_phoff + i * header.e_phentsize);
    if (segment.p_type != PT_NOTE) continue;
    const char* const packed = file + segment.p_offset + sizeof(Elf64_Nhdr) + sizeof("AMDGPU\0");
    return nlohmann::json::from_msgpack(
        packed, packed + RecordIn<Elf64_Nhdr>(file + segment.p_offset).n_descsz);
  }
}

const std::string& TwinSymbol(hipModule_t module, const char* name) {
  Expect(amd_modules.contains(module), hipErrorInvalidResourceHandle);
  Expect(amd_modules.at(module).twin_symbols.contains(name), hipErrorNotFound);
  return amd_modules.at(module).twin_symbols.at(name);
}

const AmdKernel& KernelOf(hipFunction_t function) {
  Expect(amd_kernels.contains(function), hipErrorInvalidResourceHandle);
  return amd_kernels.at(function);
}

CUfunction TwinOf(hipFunction_t function) { return reinterpret_cast<CUfunction>(function); }

// On one compute unit, which holds 32 wavefronts.
std::uint64_t ResidentBlocks(const AmdKernel& kernel, std::uint64_t threads,
                             std::uint64_t dynamic) {
  return std::min(32 / ((threads + 63) / 64),
                  kAmdSharedBytes / std::max<std::uint64_t>(dynamic + kernel.shared_bytes, 1));
}

using Extents = std::array<std::uint64_t, 3>;

void ExpectLaunchable(hipFunction_t function, Extents grid, Extents block, unsigned shared_bytes) {
  const AmdKernel& kernel = KernelOf(function);
  for (std::size_t i = 0; i < grid.size(); ++i) {
    Expect(grid[i] * block[i] > 0 && grid[i] * block[i] <= UINT32_MAX,
           hipErrorInvalidConfiguration);
  }
  const std::uint64_t threads = block[0] * block[1] * block[2];
  Expect(threads <= 1024 && std::int64_t{shared_bytes} + kernel.shared_bytes <= kAmdSharedBytes);
  Expect(threads <= kernel.max_threads, hipErrorLaunchFailure);
}

}  // namespace
}  // namespace tunefleet::doubles

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return OnCard([&] {
    Expect(module != nullptr && image != nullptr);
    const auto* const file = static_cast<const char*>(image);
    const nlohmann::json metadata = MetadataOf(file);
    Expect(metadata.at("amdhsa.target") == "amdgcn-amd-amdhsa--gfx90a", hipErrorNoBinaryForGpu);
    const auto twin = nlohmann::json::parse(file + TwinOffset(file));
    if (twin.contains("error")) {
      std::fprintf(stderr, "the double of HIP has no twin: %s\n", twin["error"].dump().c_str());
      Expect(false, hipErrorNotSupported);
    }
    const std::string ptx = twin.at("ptx");
    Pass(cuModuleLoadData(reinterpret_cast<CUmodule*>(module), ptx.c_str()));
    amd_modules[*module] = {metadata.at("amdhsa.kernels"),
                            twin.value("symbols", decltype(AmdModule::twin_symbols)())};
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return OnCard([&] {
    Pass(cuModuleUnload(reinterpret_cast<CUmodule>(module)));
    amd_modules.erase(module);
    std::erase_if(amd_kernels, [&](const auto& entry) { return entry.second.module == module; });
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return OnCard([&] {
    const std::string& symbol = TwinSymbol(module, name);
    const nlohmann::json& kernels = amd_modules.at(module).kernels;
    const auto kernel = std::find_if(kernels.begin(), kernels.end(),
                                     [&](const auto& each) { return each.at(".name") == name; });
    Expect(kernel != kernels.end(), hipErrorNotFound);
    Pass(cuModuleGetFunction(reinterpret_cast<CUfunction*>(function),
                             reinterpret_cast<CUmodule>(module), symbol.c_str()));
    amd_kernels[*function] = {module, kernel->at(".max_flat_workgroup_size"),
                              kernel->at(".group_segment_fixed_size")};
    // HIP has no opting in.
    Pass(cuFuncSetAttribute(TwinOf(*function), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            kAmdSharedBytes));
  });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, std::size_t* bytes, hipModule_t module,
                              const char* name) {
  return OnCard([&] {
    Pass(cuModuleGetGlobal(reinterpret_cast<CUdeviceptr*>(address), bytes,
                           reinterpret_cast<CUmodule>(module), TwinSymbol(module, name).c_str()));
  });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  return OnCard([&] {
    const AmdKernel& kernel = KernelOf(function);
    const std::map<hipFunction_attribute, int> attributes = {
        {HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel.max_threads},
        {HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.shared_bytes}};
    Expect(attributes.contains(attribute));
    *value = attributes.at(attribute);
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** extra) {
  return OnCard([&] {
    ExpectLaunchable(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes);
    Pass(cuLaunchKernel(TwinOf(function), grid_x, grid_y, grid_z, block_x, block_y, block_z,
                        shared_bytes, InCuda(stream), arguments, extra));
  });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int threads,
                                                              std::size_t shared_bytes) {
  return OnCard([&] {
    Expect(blocks != nullptr && threads > 0);
    *blocks = static_cast<int>(ResidentBlocks(KernelOf(function), threads, shared_bytes));
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
  return OnCard([&] {
    ExpectLaunchable(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes);
    const std::uint64_t on_a_unit = ResidentBlocks(
        KernelOf(function), std::uint64_t{block_x} * block_y * block_z, shared_bytes);
    Expect(std::uint64_t{grid_x} * grid_y * grid_z <= on_a_unit * UnitsOfCurrentCard(),
           hipErrorCooperativeLaunchTooLarge);
    CUlaunchAttribute together{};
    together.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    together.value.cooperative = 1;
    const CUlaunchConfig config = {grid_x,  grid_y,       grid_z,         block_x,   block_y,
                                   block_z, shared_bytes, InCuda(stream), &together, 1};
    Pass(cuLaunchKernelEx(&config, TwinOf(function), arguments, nullptr));
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
