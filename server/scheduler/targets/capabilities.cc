#include "server/scheduler/targets/capabilities.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/language/language.h"

namespace tunefleet::server {
namespace {

struct NeedKind {
  std::string_view prefix;
  std::string_view lack;
};

// The most basic lack comes first.
constexpr std::array<NeedKind, 4> kNeedKinds = {{
    {"language:", "it does not compile {}"},
    {"backend:", "it is not a {} device"},
    {"compiler:", "its compiler is not {}"},
    {"allow:", "its agent lacks --allow {}"},
}};

void AddCommandNeeds(const std::string& toolkit, std::set<std::string>& needs) {
  std::string backend = toolkit;
  if (toolkit == "nvcc" || toolkit == "nvrtc") backend = "cuda";
  if (toolkit == "hipcc" || toolkit == "hiprtc") backend = "hip";
  const bool names_backend = !LanguageOfBackend(backend).name.empty();
  needs.insert(fmt::format("backend:{}", names_backend ? backend : kHostBackend));
  if (!names_backend && !toolkit.empty()) needs.insert("compiler:" + toolkit);
}

}  // namespace

Capabilities CapabilitiesOf(const v1::Device& device, const v1::Hello& hello) {
  std::set<std::string> words = {"backend:" + device.target().backend()};
  for (const std::string& language : device.languages()) words.insert("language:" + language);
  if (const auto other = OtherCompilerOf(device.target().toolkit()); !other.empty()) {
    words = {fmt::format("compiler:{}", other)};  // It takes only the jobs that name it.
  }
  for (const std::string& compiler : device.compilers()) words.insert("compiler:" + compiler);
  for (const std::string& permission : hello.allow()) words.insert("allow:" + permission);
  return {words.begin(), words.end()};
}

Capabilities NeedsOf(const Plan& plan) {
  std::set<std::string> needs;
  for (const std::string& permission : plan.permissions()) needs.insert("allow:" + permission);
  if (plan.job().has_command()) {
    AddCommandNeeds(plan.job().command().toolkit(), needs);
  } else {
    const std::string& compiler =
        LanguageNamed(plan.language()).is_jit ? plan.language() : plan.job().kernel().compiler();
    if (IsHostLanguage(plan.language()) || compiler.empty())
      needs.insert("language:" + plan.language());
    if (!compiler.empty()) needs.insert("compiler:" + compiler);
  }
  return {needs.begin(), needs.end()};
}

bool Covers(const Capabilities& capabilities, const Capabilities& needs) {
  return std::ranges::includes(capabilities, needs);
}

std::string DescribeLack(const Capabilities& capabilities, const Capabilities& needs) {
  for (const NeedKind& kind : kNeedKinds) {
    for (const std::string& need : needs) {
      if (!need.starts_with(kind.prefix) || Covers(capabilities, {need})) continue;
      return fmt::format(fmt::runtime(kind.lack), need.substr(kind.prefix.size()));
    }
  }
  return {};
}

bool HasCompiler(const Capabilities& capabilities, const std::string& program) {
  return Covers(capabilities, {"compiler:" + program});
}

}  // namespace tunefleet::server
