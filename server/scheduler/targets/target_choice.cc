#include "server/scheduler/targets/target_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/pattern.h"
#include "core/language/language.h"
#include "core/wire/words.h"
#include "server/scheduler/targets/capabilities.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostListedTargets = 20;

struct Candidate {
  std::int64_t id;
  const v1::Target* target;
  bool is_default_version;  // Of its compiler: the one that plain "gcc" runs.
};

std::string FamilyOf(const v1::Target& target) {
  return target.toolkit().substr(0, target.toolkit().find(' '));
}

std::vector<Candidate> FindCapable(const FleetView& fleet, const Capabilities& needs) {
  std::vector<Candidate> capable;
  for (const DeviceGroup& group : fleet.groups) {
    if (!Covers(group.capabilities, needs)) continue;
    const v1::Target& target = fleet.targets.at(group.target_id);
    capable.push_back({.id = group.target_id,
                       .target = &target,
                       .is_default_version = HasCompiler(group.capabilities, FamilyOf(target))});
  }
  return capable;
}

// Nodes of one device model may have different versions of a toolkit, and each needs its own best.
std::vector<Candidate> KeepPreferredToolkits(const std::vector<Candidate>& candidates) {
  std::map<std::string, const Candidate*> preferred;
  for (const Candidate& candidate : candidates) {
    preferred.emplace(candidate.target->device(), &candidate);
  }
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    const Candidate& first = *preferred.at(candidate.target->device());
    if (FamilyOf(*first.target) != FamilyOf(*candidate.target)) continue;
    if (candidate.is_default_version || !first.is_default_version) kept.push_back(candidate);
  }
  return kept;
}

std::vector<Candidate> MatchDefault(std::vector<Candidate> capable) {
  const auto is_gpu = [](const Candidate& each) {
    return each.target->kind() == v1::DEVICE_KIND_GPU;
  };
  if (std::ranges::any_of(capable, is_gpu)) std::erase_if(capable, std::not_fn(is_gpu));
  return KeepPreferredToolkits(capable);
}

std::vector<Candidate> MatchPattern(const std::vector<Candidate>& capable,
                                    const std::string& pattern) {
  std::vector<Candidate> by_device;
  std::vector<Candidate> by_toolkit;
  for (const Candidate& candidate : capable) {
    const v1::Target& target = *candidate.target;
    const auto matches = [&](const std::string& name) { return MatchesPattern(pattern, name); };
    if (matches(target.device()) || matches(target.architecture()) || matches(target.backend()) ||
        matches(ToWord(target.kind()))) {
      by_device.push_back(candidate);
    } else if (matches(target.toolkit()) || matches(DescribeTarget(target))) {
      by_toolkit.push_back(candidate);
    }
  }
  std::ranges::copy(KeepPreferredToolkits(by_device), std::back_inserter(by_toolkit));
  return by_toolkit;
}

std::string DescribeWish(const std::vector<std::string>& patterns) {
  std::string wish = "can run this job";
  const char* joint = " on a target like";
  for (const std::string& pattern : patterns) {
    if (!pattern.empty()) wish += fmt::format("{} \"{}\"", std::exchange(joint, " or"), pattern);
  }
  return wish;
}

}  // namespace

TargetChoice ChooseTargets(const FleetView& fleet, const Capabilities& needs,
                           const std::vector<std::string>& patterns) {
  const std::vector<Candidate> capable = FindCapable(fleet, needs);
  TargetChoice choice;
  std::set<std::int64_t> chosen;
  for (const std::string& pattern : patterns) {
    const auto matches = pattern.empty() ? MatchDefault(capable) : MatchPattern(capable, pattern);
    if (matches.empty()) choice.unmatched.push_back(pattern);
    for (const Candidate& match : matches) {
      if (!chosen.insert(match.id).second) continue;
      choice.targets.push_back({.id = match.id, .target = *match.target});
      const v1::Target& target = *match.target;
      if (pattern.empty() && target.kind() != v1::DEVICE_KIND_GPU &&
          target.backend() != kHostBackend) {
        choice.notes.push_back("no GPU can run this kernel, so the CPU is used: " +
                               DescribeTarget(target));
      }
    }
  }
  return choice;
}

std::string DescribeAwaited(const std::vector<std::string>& unmatched) {
  return "an agent that " + DescribeWish(unmatched);
}

Error NoSuchTarget(const FleetView& fleet, const Capabilities& needs,
                   const std::vector<std::string>& unmatched) {
  std::string message = "no agent that is connected " + DescribeWish(unmatched);
  std::set<std::string> listed;
  for (const DeviceGroup& group : fleet.groups) {
    const std::string lack = DescribeLack(group.capabilities, needs);
    const std::string line = "\n  " + DescribeTarget(fleet.targets.at(group.target_id)) +
                             (lack.empty() ? "" : ": ") + lack;
    if (listed.empty()) message += ". These are the targets:";
    if (listed.size() < kMostListedTargets && listed.insert(line).second) message += line;
  }
  message += listed.empty() ? "; start a tunefleet-agent, or " : "\nStart such an agent, or ";
  return {Error::Code::kFailedPrecondition, message + "submit with --queue to wait for one"};
}

}  // namespace tunefleet::server
