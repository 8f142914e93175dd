#include "client/selftest/conformance.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "client/display/phrases.h"
#include "client/selftest/findings.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "platform/flags/program.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::selftest {
namespace {

constexpr std::size_t kLongestFailureBytes = 500;

// From GoogleTest's report.
std::string SummaryOfTests(const nlohmann::json& report) {
  int passed = 0;
  int failed = 0;
  std::string skips;
  std::string failures;
  for (const nlohmann::json& suite : report.at("testsuites")) {
    for (const nlohmann::json& test : suite.at("testsuite")) {
      const std::string name = test.at("name");
      if (test.contains("failures")) {
        ++failed;
        const std::string cause = test.at("failures").at(0).at("failure");
        failures += fmt::format("\n{}\n{}", name,
                                client::Indented(CleanText(cause, kLongestFailureBytes), "  "));
        failures.pop_back();
      } else if (test.at("result") == "SKIPPED") {
        skips += (skips.empty() ? "; skipped " : ", ") + name;
      } else {
        ++passed;
      }
    }
  }
  if (failed == 0 && passed > 0) return fmt::format("{} tests passed{}", passed, skips);
  throw Error(Error::Code::kInternal,
              fmt::format("{} of {} tests failed{}", failed, passed + failed, failures));
}

}  // namespace

std::string CheckConformance(const Device& device, const std::filesystem::path& folder,
                             const std::stop_token& stop) {
  const Captured run =
      RunAndCapture({.argv = {FindSiblingProgram("tunefleet-conformance"), LabelOf(device),
                              "--gtest_filter=*", "--gtest_output=json:conformance.json"},
                     .environment = {{"TMPDIR", folder}},
                     .working_dir = folder},
                    {.output_limit_bytes = 2000, .keep_end = true, .stop = stop});
  const std::filesystem::path report = folder / "conformance.json";
  if (std::filesystem::exists(report)) {
    std::string summary = SummaryOfTests(nlohmann::json::parse(Printable(ReadFile(report))));
    if (run.ok()) return summary;
  }
  const std::size_t last_test = run.output.rfind("[ RUN");
  throw Error(Error::Code::kInternal,
              fmt::format("it ended with {}\n{}", run.status.Describe(),
                          run.output.substr(last_test == std::string::npos ? 0 : last_test)));
}

}  // namespace tunefleet::selftest
