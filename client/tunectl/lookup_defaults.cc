#include "client/tunectl/lookup_defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/pattern.h"
#include "core/language/language.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

// The one of `names` that `pattern` stands for. If it matches none, it is a name itself.
std::string ResolveName(const std::string& pattern, const std::set<std::string>& names,
                        std::string_view flag) {
  if (pattern.empty() || names.contains(pattern)) return pattern;
  std::vector<std::string> matches;
  for (const std::string& name : names) {
    if (MatchesPattern(pattern, name)) matches.push_back(name);
  }
  if (matches.size() <= 1) return matches.empty() ? pattern : matches.front();
  throw BadInput(
      fmt::format("{} \"{}\" matches several:\n  {}", flag, pattern, fmt::join(matches, "\n  ")));
}

std::map<std::string, std::set<Value>> KnownWorkloadValues(const BestQuery& query,
                                                           std::span<const v1::Best> stored) {
  std::map<std::string, std::set<Value>> known;
  const auto add = [&known](const ValueMap& workload) {
    for (const auto& [name, value] : workload) known[name].insert(FromProto(value));
  };
  if (!query.job) {
    for (const v1::Best& best : stored) add(best.workload());
    return known;
  }
  for (const v1::Workload& workload : query.job->workloads()) add(workload.values());
  for (const v1::Parameter& axis : query.job->specialize()) {
    for (const v1::Value& value : axis.values()) known[axis.name()].insert(FromProto(value));
  }
  return known;
}

// A job file says which compiler it is tuned with. So `chosen` is not asked for with another's
// toolkit, even if only that has bests.
void KeepToJobsCompiler(const v1::Job& job, std::span<const v1::Target> known, v1::Target& chosen) {
  const v1::Kernel& kernel = job.kernel();
  if (!job.has_kernel()) return;
  const std::string_view compiler = OtherCompilerOf(
      LanguageNamed(kernel.language()).is_jit ? kernel.language() : kernel.compiler());
  if (OtherCompilerOf(chosen.toolkit()) == compiler) return;
  const auto own = std::ranges::find_if(
      known, [&](const v1::Target& each) { return OtherCompilerOf(each.toolkit()) == compiler; });
  if (own != known.end()) {
    chosen.set_toolkit(own->toolkit());
  } else {
    chosen.set_toolkit(compiler.empty() ? "the default compiler" : std::string(compiler));
  }
}

}  // namespace

v1::Target ChooseTarget(const BestQuery& query, std::span<const v1::Target> here,
                        std::span<const v1::Best> stored) {
  std::vector<const v1::Best*> newest;
  for (const v1::Best& best : stored) newest.push_back(&best);
  std::ranges::stable_sort(newest, std::greater(),
                           [](const v1::Best* best) { return best->publish_time().seconds(); });
  const auto has_best = [&](const v1::Target& target, bool with_toolkit) {
    return std::ranges::any_of(stored, [&](const v1::Best& best) {
      return best.target().device() == target.device() &&
             (!with_toolkit || best.target().toolkit() == target.toolkit());
    });
  };
  std::vector<v1::Target> known(here.begin(), here.end());
  std::ranges::stable_sort(known, std::greater(), [&](const v1::Target& target) {
    return std::pair(has_best(target, true), has_best(target, false));
  });
  for (const v1::Best* best : newest) known.push_back(best->target());

  std::set<std::string> names;
  for (const v1::Target& target : known) names.insert(target.device());
  std::string device = ResolveName(query.device, names, "--device");
  if (device.empty() && here.empty()) {
    throw Error(Error::Code::kNotFound,
                fmt::format("this machine has no device for the kernel; name one with --device:\n"
                            "  {}",
                            fmt::join(names, "\n  ")));
  }
  if (device.empty()) {
    const auto candidates = std::span(known).first(here.size());
    const auto with_toolkit = std::ranges::find_if(candidates, [&](const v1::Target& target) {
      return MatchesPattern(query.toolkit, target.toolkit());
    });
    device = (with_toolkit != candidates.end() ? *with_toolkit : known.front()).device();
  }

  v1::Target chosen;
  if (!known.empty()) chosen.set_toolkit(known.front().toolkit());
  std::erase_if(known, [&](const v1::Target& target) { return target.device() != device; });
  if (!known.empty()) chosen = known.front();
  chosen.set_device(device);
  if (!query.toolkit.empty()) {
    names.clear();
    for (const v1::Target& target : known) names.insert(target.toolkit());
    chosen.set_toolkit(ResolveName(query.toolkit, names, "--toolkit"));
  } else if (query.job) {
    KeepToJobsCompiler(*query.job, known, chosen);
  }
  return chosen;
}

std::string NeededWorkloadFlags(const BestQuery& query, std::span<const v1::Best> stored) {
  constexpr std::size_t kMostValuesShown = 8;
  std::vector<std::string> flags;
  for (const auto& [name, values] : KnownWorkloadValues(query, stored)) {
    if (values.size() == 1 || query.workload.contains(name)) continue;
    std::vector<std::string> shown;
    for (const Value& value : values) shown.push_back(ToText(value));
    if (shown.size() > kMostValuesShown) {
      shown.erase(shown.begin() + kMostValuesShown - 1, shown.end() - 1);
      shown.insert(shown.end() - 1, "...");
    }
    flags.push_back(
        fmt::format("--workload {}=VALUE (tuned for {})", name, fmt::join(shown, ", ")));
  }
  return fmt::to_string(fmt::join(flags, " and "));
}

ChosenWorkload ChooseWorkload(const BestQuery& query, std::span<const v1::Best> stored) {
  ChosenWorkload chosen{.values = query.workload, .left_open = {}};
  for (const auto& [name, values] : KnownWorkloadValues(query, stored)) {
    const auto given = chosen.values.find(name);
    if (given == chosen.values.end() && values.size() == 1) {
      chosen.values[name] = *values.begin();
    } else if (given == chosen.values.end()) {
      chosen.left_open.push_back(name);
    } else if (!values.contains(given->second)) {
      const auto meant = std::ranges::find_if(
          values, [&](const Value& value) { return CanMean(given->second, value); });
      if (meant != values.end()) given->second = *meant;
    }
  }
  return chosen;
}

}  // namespace tunefleet::client
