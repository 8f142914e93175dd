#pragma once

#include <map>
#include <string>

#include "core/job/first_space.h"
#include "core/job/plan.h"
#include "tests/client/formats/job_files.h"

namespace tunefleet {

// A small OpenCL job, in which each test replaces the keys that it is about.
class Plans : public JobFiles {
 protected:
  using Keys = std::map<std::string, std::string>;

  static constexpr const char* kHostKernel = "{source: '', entry: k, language: c}";
  static constexpr const char* kCudaKernel = "{source: '', entry: k, language: cuda}";

  // One key to a line, in the order of the alphabet.
  static std::string TextWith(Keys keys) {
    keys.insert({{"arguments", "[{name: y, type: float, size: n, access: write}]"},
                 {"kernel", "{source: '', entry: k, language: opencl}"},
                 {"launch", "{block: [t], threads: [n]}"},
                 {"parameters", "{t: [2, 4]}"},
                 {"workloads", "{n: [10]}"}});
    std::string text;
    for (const auto& [key, value] : keys) text.append(key).append(": ").append(value).append("\n");
    return text;
  }

  // As `tunectl submit` checks it.
  [[nodiscard]] Plan PlanWith(const Keys& keys) const {
    const client::JobFile file = Read(TextWith(keys));
    try {
      Plan plan(file.job);
      plan.CheckWithoutDevice();
      return plan;
    } catch (const Error& error) {
      throw file.Locate(error);
    }
  }

  static Values FirstWorkload(const Plan& plan) { return plan.groups()[0].workloads[0]; }

  static Values FirstConfig(const Plan& plan) {
    const Space space = plan.SpaceFor(plan.groups()[0], TypicalGpuLimits());
    return space.ConfigOf(space.At(0));
  }

  [[nodiscard]] ResolvedConfig ResolveWith(const Keys& keys) const {
    const Plan plan = PlanWith(keys);
    return plan.Resolve(FirstConfig(plan), FirstWorkload(plan), TypicalGpuLimits());
  }
};

}  // namespace tunefleet
