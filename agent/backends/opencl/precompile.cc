#include "agent/backends/opencl/precompile.h"

#include <set>
#include <tuple>

#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

// Of the grid, PoCL's code depends only on whether it is narrower than this in every dimension.
bool IsSmallGrid(const Geometry& geometry) {
  constexpr std::uint64_t kSmallGridThreads = 65535;
  for (std::size_t i = 0; i < geometry.grid.size(); ++i) {
    if (geometry.grid[i] * geometry.block[i] >= kSmallGridThreads) return false;
  }
  return true;
}

}  // namespace

void PrecompileShapes(const Device& device, const CompileRequest& request,
                      const std::string& options) {
  if (request.shapes.empty() || GetEnv("POCL_KERNEL_CACHE") == "0") return;
  std::filesystem::path program;
  try {
    program = FindSiblingProgram("tunefleet-precompile");
  } catch (const Error&) {
    return;
  }
  const TempDir folder("tunefleet-precompile");
  const std::filesystem::path source = folder.path() / "kernel.cl";
  WriteFile(source, request.source);

  std::set<std::tuple<std::string, Dim3, bool>> done;
  for (const auto& [entry, geometry] : request.shapes) {
    if (!done.emplace(entry, geometry.block, IsSmallGrid(geometry)).second) continue;
    std::vector<std::string> argv = {program, std::to_string(device.index), source, options, entry};
    for (const Dim3& sizes : {geometry.grid, geometry.block}) {
      for (const std::uint64_t size : sizes) argv.push_back(std::to_string(size));
    }
    std::ignore = RunAndCapture({.argv = argv, .working_dir = request.folder});
  }
}

}  // namespace tunefleet::agent
