#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tunefleet {

// Kernel Tuner defines it, and kernels that were written for it keep their defaults under it.
inline constexpr std::string_view kKernelTunerMacro = "kernel_tuner";

// Visits each run of letters, digits and underscores.
void ForEachWord(std::string_view text, const std::function<void(std::string_view)>& visit);

// What sources do with macros, as far as it shows without preprocessing them.
struct MacroScan {
  struct Definition {
    std::string path;
    int line = 0;
    bool unless_kernel_tuner = false;
  };

  void Add(const std::string& path, std::string_view text);

  // The first #define of each name that is under no condition, or under `#ifndef kernel_tuner`
  // alone. A name is left out once it has an #undef.
  std::map<std::string, Definition, std::less<>> defined;
  // The words in the conditions of #if and its kin.
  std::set<std::string, std::less<>> tested;
};

}  // namespace tunefleet
