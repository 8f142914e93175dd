#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "platform/device/device.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {

// A device, with one of its languages.
struct Subject {
  Device device;
  std::string language;

  friend void PrintTo(const Subject& subject, std::ostream* out) {
    *out << subject.language << " on " << subject.device.name << ", " << subject.device.toolkit;
  }
};

// Those of this machine that belong to one of `backends`.
[[nodiscard]] std::vector<Subject> SubjectsOf(const std::vector<std::string>& backends);

[[nodiscard]] std::string SubjectName(const testing::TestParamInfo<Subject>& subject);

class SubjectTest : public testing::TestWithParam<Subject> {
 protected:
  [[nodiscard]] static const Device& device() { return GetParam().device; }
  [[nodiscard]] static std::int64_t Limit(const std::string& name) {
    return std::get<std::int64_t>(device().limits.at(name));
  }

  // `source` after macros that let one text serve every language: KERNEL, GLOBAL, LONG,
  // EACH(i, n) for the indices of this thread, and where there are blocks LOCAL, BARRIER, and
  // THREAD(x, 0) and BLOCK(x, 0) for an axis by its name and number.
  [[nodiscard]] static std::string Portable(const std::string& source);

  Workbench bench{device(), GetParam().language};
};

}  // namespace tunefleet::agent

// Runs a suite on each subject of these backends. A machine may have none.
#define TUNEFLEET_RUN_ON(Suite, ...)                                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(SubjectsOf({__VA_ARGS__})), SubjectName); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)
