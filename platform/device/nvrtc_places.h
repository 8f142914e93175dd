#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunefleet {

// What to try to load for the NVRTC of a major version, in order:
//   1. the toolkit in CUDA_HOME or CUDA_PATH;
//   2. the pip or conda environment that our wheel is installed in;
//   3. the system's search path, and /usr/local;
//   4. the folders of PyPI's packages in TUNEFLEET_NVIDIA_PATH, which our Python package sets;
//   5. the active pip or conda environment, that of the python3 on PATH, ~/.local, and
//      /usr/local, where root's pip installs.
[[nodiscard]] std::vector<std::string> NvrtcCandidates(int major);

// The headers that go with the NVRTC in a folder. Empty if they are not installed.
[[nodiscard]] std::vector<std::filesystem::path> NvrtcIncludeDirs(
    const std::filesystem::path& library_dir);

}  // namespace tunefleet
