#include "tests/doubles/opencl/gpus.h"

#include <CL/cl_ext.h>

#include <array>
#include <cstdlib>
#include <map>
#include <numeric>

#include "tests/doubles/amd_cards.h"
#include "tests/doubles/card.h"

namespace tunefleet::doubles {
namespace {

using Answers = std::map<cl_uint, std::string>;

std::string Text(const std::string& text) { return text + '\0'; }

Answers AmdAnswers(std::size_t card) {
  std::array<cl_uchar, 24> topology = {1};
  topology[21] = AmdBusOf(card);
  return {{CL_DEVICE_NAME, Text("gfx90a:sramecc+:xnack-")},
          {CL_DEVICE_VENDOR, Text("Advanced Micro Devices, Inc.")},
          {CL_DRIVER_VERSION, Text("3635.0 (HSA1.1,LC)")},
          {CL_DEVICE_EXTENSIONS, Text("cl_khr_fp64 cl_amd_device_attribute_query")},
          {CL_DEVICE_BOARD_NAME_AMD, Text("AMD Instinct Double")},
          {CL_DEVICE_TOPOLOGY_AMD, BytesOf(topology)},
          {CL_DEVICE_WAVEFRONT_WIDTH_AMD, BytesOf<cl_uint>(64)},
          {CL_DEVICE_MAX_COMPUTE_UNITS, BytesOf<cl_uint>(AmdUnitsOf(card))},
          {CL_DEVICE_MAX_WORK_GROUP_SIZE, BytesOf<std::size_t>(256)},
          {CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, BytesOf<std::size_t>(1024)}};
}

Answers NvidiaAnswers(const Card& card) {
  return {
      {CL_DEVICE_NAME, Text(card.Name())},
      {CL_DEVICE_VENDOR, Text("NVIDIA Corporation")},
      {CL_DRIVER_VERSION, Text("580.65.06")},
      {CL_DEVICE_EXTENSIONS, Text("cl_khr_fp64 cl_khr_device_uuid cl_nv_device_attribute_query")},
      {CL_DEVICE_UUID_KHR, BytesOf(card.uuid)},
      {CL_DEVICE_WARP_SIZE_NV, BytesOf<cl_uint>(32)},
      {CL_DEVICE_REGISTERS_PER_BLOCK_NV, BytesOf<cl_uint>(65536)},
      {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, BytesOf<cl_uint>(card.model.capability / 10)},
      {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, BytesOf<cl_uint>(card.model.capability % 10)},
      {CL_DEVICE_MAX_COMPUTE_UNITS, BytesOf<cl_uint>(card.model.multiprocessors)},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, BytesOf<std::size_t>(1024)}};
}

}  // namespace

bool IsAmd() {
  const char* const vendor = std::getenv("TUNEFLEET_DOUBLE_OPENCL");
  return vendor != nullptr && std::string(vendor) == "amd";
}

std::vector<std::size_t> VisibleGpus(std::size_t count) {
  std::vector<std::size_t> all(std::min(count, Cards().size()));
  std::iota(all.begin(), all.end(), 0);
  return IsAmd() ? VisibleAmdCards(all, "GPU_DEVICE_ORDINAL") : all;
}

std::optional<std::string> PlatformInfo(cl_platform_info name) {
  if (name != CL_PLATFORM_NAME) return std::nullopt;
  return Text(IsAmd() ? "AMD Accelerated Parallel Processing" : "NVIDIA CUDA");
}

std::optional<std::string> GpuInfo(std::size_t card, cl_device_info name) {
  Answers answers = IsAmd() ? AmdAnswers(card) : NvidiaAnswers(Cards().at(card));
  answers.insert(
      {{CL_DEVICE_TYPE, BytesOf<cl_device_type>(CL_DEVICE_TYPE_GPU)},
       {CL_DEVICE_HOST_UNIFIED_MEMORY, BytesOf<cl_bool>(CL_FALSE)},
       {CL_DEVICE_MAX_WORK_ITEM_SIZES, BytesOf(std::array<std::size_t, 3>{1024, 1024, 1024})},
       {CL_DEVICE_GLOBAL_MEM_SIZE, BytesOf<cl_ulong>(Card::MemoryBytes())},
       {CL_DEVICE_MAX_MEM_ALLOC_SIZE, BytesOf<cl_ulong>(Card::MemoryBytes())}});
  if (!answers.contains(name)) return std::nullopt;
  return answers.at(name);
}

}  // namespace tunefleet::doubles
