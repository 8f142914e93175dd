#pragma once

#include <chrono>
#include <string>

#include "core/base/value.h"
#include "core/language/language.h"

namespace tunefleet::library {

// Where a program runs. include/tunefleet/client.h explains the fields of this file.
struct TargetChoice {
  [[nodiscard]] bool LeavesBackendOpen() const {
    return backend.empty() && opencl_device == nullptr && (device.empty() || toolkit.empty());
  }

  // Whether the toolkit depends on which compiler the kernel was tuned with.
  [[nodiscard]] bool LeavesCompilerOpen() const {
    return toolkit.empty() && opencl_device == nullptr &&
           (backend.empty() || !LanguageOfBackend(backend).other_compilers.empty());
  }

  std::string backend{};
  int device_index = -1;
  void* opencl_device = nullptr;
  std::string device{};
  std::string toolkit{};
  std::string architecture{};
  Values limits{};
  std::string built_with{};
  std::string compiler{};  // Empty for the default one, or as in Language::other_compilers.
};

struct Query {
  // With the `specialize` values. Throws Error for text or a number that no workload can hold.
  [[nodiscard]] Values FullWorkload() const;

  std::string kernel;
  Values workload;
  Values specialize;
  Values default_config;
  TargetChoice target;
  std::string profile;
  int accept = 0;  // TUNEFLEET_MATCH_* bits.
  std::string server;
  std::chrono::milliseconds deadline{250};
  std::string cache_dir;
  std::string bests_path;
};

// Throws Error unless the names and strings are clean text and the floats are finite.
void RequireSoundValues(const Values& values, const char* what);

}  // namespace tunefleet::library
