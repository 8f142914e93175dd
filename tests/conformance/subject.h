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

// Those of this machine whose language `fits`.
[[nodiscard]] std::vector<Subject> SubjectsOf(bool (*fits)(const Language&));

[[nodiscard]] std::string SubjectName(const testing::TestParamInfo<Subject>& subject);

class SubjectTest : public testing::TestWithParam<Subject> {
 protected:
  [[nodiscard]] static const Device& device() { return GetParam().device; }
  [[nodiscard]] static std::int64_t Limit(const std::string& name) {
    return std::get<std::int64_t>(device().limits.at(name));
  }

  // `source` after Language::portable_macros.
  [[nodiscard]] static std::string Portable(const std::string& source);

  Workbench bench{device(), GetParam().language};
};

}  // namespace tunefleet::agent

// Runs a suite on each subject whose `language` meets a condition. A machine may have none.
#define TUNEFLEET_RUN_IF(Suite, condition)                                                  \
  INSTANTIATE_TEST_SUITE_P(                                                                 \
      , Suite, testing::ValuesIn(SubjectsOf([]([[maybe_unused]] const Language& language) { \
        return (condition);                                                                 \
      })),                                                                                  \
      SubjectName);                                                                         \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)
