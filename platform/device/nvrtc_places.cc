#include "platform/device/nvrtc_places.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <sstream>

#include "platform/system/host.h"

namespace tunefleet {
namespace {

bool PathExists(const std::filesystem::path& path) {
  std::error_code failed;
  return std::filesystem::exists(path, failed);
}

// The folder above the bin or lib that holds this very code.
std::filesystem::path OwnPrefix() {
  static constexpr char kHere = 0;
  Dl_info unused{};
  link_map* map = nullptr;
  const bool is_library =
      dladdr1(&kHere, &unused, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0 &&
      map->l_name[0] != '\0';
  std::error_code failed;
  return std::filesystem::canonical(is_library ? map->l_name : "/proc/self/exe", failed)
      .parent_path()
      .parent_path();
}

class NvrtcSearch {
 public:
  explicit NvrtcSearch(int major) : major_(major), name_(fmt::format("libnvrtc.so.{}", major)) {}

  void AddSearchPath() { candidates_.push_back(name_); }

  void AddToolkit(const std::filesystem::path& root) {
    candidates_.push_back(root / "lib64" / name_);
    candidates_.push_back(root / "lib" / name_);
  }

  // `folder` is site-packages/nvidia. CUDA 12 has a folder in it for each package.
  void AddPypiPackages(const std::filesystem::path& folder) {
    candidates_.push_back(folder / fmt::format("cu{}/lib", major_) / name_);
    candidates_.push_back(folder / "cuda_nvrtc/lib" / name_);
  }

  void AddEnvironment(const std::filesystem::path& prefix) {
    std::vector<std::filesystem::path> pythons;
    std::error_code missing;
    for (const char* libraries : {"lib", "lib64"}) {
      for (const auto& entry : std::filesystem::directory_iterator(prefix / libraries, missing)) {
        if (entry.path().filename().string().starts_with("python3"))
          pythons.push_back(entry.path());
      }
    }
    std::ranges::sort(pythons);
    for (const std::filesystem::path& python : pythons) {
      AddPypiPackages(python / "site-packages/nvidia");
      AddPypiPackages(python / "dist-packages/nvidia");
    }
    candidates_.push_back(prefix / "lib" / name_);  // conda's.
  }

  [[nodiscard]] const std::vector<std::string>& candidates() const { return candidates_; }

 private:
  int major_;
  std::string name_;
  std::vector<std::string> candidates_;
};

}  // namespace

std::vector<std::string> NvrtcCandidates(int major) {
  NvrtcSearch search(major);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = GetEnv(variable)) search.AddToolkit(*root);
  }
  // The wheel puts us in PREFIX/lib/python3.N/site-packages/tunefleet/_bundle.
  if (const std::filesystem::path own = OwnPrefix(); own.filename() == "_bundle") {
    const std::filesystem::path packages = own.parent_path().parent_path();
    search.AddPypiPackages(packages / "nvidia");
    if (packages.filename() == "site-packages") {
      search.AddEnvironment(packages.parent_path().parent_path().parent_path());
    }
  }
  search.AddSearchPath();
  search.AddToolkit("/usr/local/cuda");
  search.AddToolkit(fmt::format("/usr/local/cuda-{}", major));
  std::istringstream folders(GetEnv("TUNEFLEET_NVIDIA_PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty()) search.AddPypiPackages(folder);
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = GetEnv(variable)) search.AddEnvironment(*prefix);
  }
  if (const auto python = FindOnPath("python3")) {
    search.AddEnvironment(python->parent_path().parent_path());
  }
  if (const auto base = GetEnv("PYTHONUSERBASE")) search.AddEnvironment(*base);
  if (const auto home = GetEnv("HOME")) search.AddEnvironment(*home + "/.local");
  search.AddEnvironment("/usr/local");
  return search.candidates();
}

std::vector<std::filesystem::path> NvrtcIncludeDirs(const std::filesystem::path& library_dir) {
  const std::filesystem::path root = library_dir.parent_path();
  const std::filesystem::path above = root.parent_path();
  // CUDA 13 moved CUB, Thrust and libcu++ to cccl.
  std::vector<std::filesystem::path> folders;
  if (root.filename() == "cuda_nvrtc") {
    folders = {above / "cuda_runtime/include", above / "cuda_nvcc/include",
               above / "cuda_cccl/include"};
  } else if (PathExists(root / "include/cuda_fp16.h")) {
    folders = {root / "include", root / "include/cccl"};
  } else if (PathExists(above / "include/cuda_fp16.h")) {  // Debian's /usr/lib/x86_64-linux-gnu.
    folders = {above / "include", above / "include/cccl"};
  }
  std::erase_if(folders, [](const auto& folder) { return !PathExists(folder); });
  return folders;
}

}  // namespace tunefleet
