#include "platform/device/triton.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "core/base/error.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

// Importing Triton takes twenty times as long.
constexpr char kAskForTriton[] = R"python(
import importlib.util, re, sys
text = open(importlib.util.find_spec("triton").origin).read()
found = re.search(r"__version__ = .((\d+)\.(\d+)[\w.+]*)", text)
if (int(found[2]), int(found[3])) >= (3, 4):
    print("triton " + found[1], sys.executable, sep="\n")
)python";

std::optional<Triton> TritonOf(const std::string& python) try {
  const Captured run =
      RunAndCapture({.argv = {python, "-c", kAskForTriton}, .working_dir = "/"},
                    {.timeout = std::chrono::seconds(60), .separate_errors = true});
  std::istringstream lines(run.output);
  Triton triton;
  if (std::getline(lines, triton.toolkit) && std::getline(lines, triton.python)) return triton;
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::vector<std::string> PythonsToAsk() {
  std::vector<std::string> pythons;
  std::istringstream given(GetEnv("TUNEFLEET_PYTHON").value_or(""));
  for (std::string python; std::getline(given, python, ':');) pythons.push_back(python);
  if (!pythons.empty()) return pythons;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto root = GetEnv(variable)) pythons.push_back(*root + "/bin/python3");
  }
  pythons.emplace_back("python3");
  return pythons;
}

std::vector<Triton> SearchForTritons() {
  std::vector<Triton> found;
  for (const std::string& python : PythonsToAsk()) {
    const std::optional<std::filesystem::path> path = FindOnPath(python);
    const std::optional<Triton> triton =
        path ? TritonOf(std::filesystem::absolute(*path)) : std::nullopt;
    if (triton && std::ranges::count(found, triton->toolkit, &Triton::toolkit) == 0) {
      found.push_back(*triton);
    }
  }
  return found;
}

}  // namespace

const std::vector<Triton>& FindTritons() {
  static const auto& found = *new std::vector(SearchForTritons());
  return found;
}

}  // namespace tunefleet
