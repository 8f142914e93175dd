#include "client/selftest/conformance.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "client/display/phrases.h"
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
  std::map<std::string, std::vector<std::string>> failed_tests;  // By their first failure.
  for (const nlohmann::json& suite : report.at("testsuites")) {
    for (const nlohmann::json& test : suite.at("testsuite")) {
      const std::string name = test.at("name");
      if (test.contains("failures")) {
        ++failed;
        failed_tests[test.at("failures").at(0).at("failure").get<std::string>()].push_back(name);
      } else if (test.at("result") == "SKIPPED") {
        skips += (skips.empty() ? "; skipped " : ", ") + name;
      } else {
        ++passed;
      }
    }
  }
  if (failed == 0 && passed > 0) return fmt::format("{} tests passed{}", passed, skips);
  std::string failures;
  for (const auto& [cause, names] : failed_tests) {
    failures += fmt::format("{}{}\n{}", names.front(),
                            names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "",
                            client::Indented(CleanText(cause, kLongestFailureBytes), "  "));
  }
  throw Error(Error::Code::kInternal,
              fmt::format("{} of {} tests failed\n{}", failed, passed + failed, failures));
}

}  // namespace

std::string CheckConformance(const TestedDevice& tested, const std::filesystem::path& folder,
                             const std::stop_token& stop) {
  ProcessOptions program{.argv = {FindSiblingProgram("tunefleet-conformance"),
                                  tested.is_shown_alone ? "cuda:0" : LabelOf(tested.device),
                                  "--gtest_filter=*", "--gtest_output=json:conformance.json"},
                         .environment = VariablesFor(tested),
                         .working_dir = folder};
  program.environment["TMPDIR"] = folder;
  const Captured run =
      RunAndCapture(program, {.output_limit_bytes = 2000, .keep_end = true, .stop = stop});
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
