#include "agent/pipeline/offered_device.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/pattern.h"

namespace tunefleet::agent {
namespace {

// A search learns nothing from configs that are still pending, so no device holds more than this.
constexpr int kMaxSlots = 64;

bool IsAllowed(const Device& device, const PipelineOptions& options) {
  return device.kind == DeviceKind::kGpu || options.allow.contains("cpu") ||
         (device.is_host() && options.allow.contains("command"));
}

bool IsChosen(const Device& device, const std::vector<std::string>& patterns) {
  const std::string kind = device.kind == DeviceKind::kGpu ? "gpu" : "cpu";
  const std::vector<std::string> names = {device.name,
                                          device.toolkit,
                                          device.architecture,
                                          device.uuid,
                                          device.backend,
                                          kind,
                                          fmt::format("{}:{}", device.backend, device.index)};
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return std::ranges::any_of(names,
                                      [&](auto& name) { return MatchesPattern(pattern, name); });
         });
}

// A GPU needs a lease for each compiler that feeds it, one to time and one on its way. The CPU
// compiles in batches, and cores idle at the end of each, so a batch is several rounds of them.
int SlotsFor(const Device& device, int gpus, int compile_jobs) {
  if (device.kind == DeviceKind::kGpu) return std::min((compile_jobs - 1) / gpus + 3, kMaxSlots);
  return std::min(compile_jobs * (compile_jobs <= 3 ? 4 : 2), kMaxSlots);
}

Error NothingToOffer(const Discovery& found, const std::vector<std::string>& patterns) {
  std::string message = "this node has no device to offer";
  for (const Device& device : found.devices) {
    message += fmt::format("\n  {} with {}: {}", device.name, device.toolkit,
                           IsChosen(device, patterns) ? "pass --allow cpu to let jobs run on it"
                                                      : "it does not match --devices");
  }
  for (const MissingBackend& missing : found.missing) {
    message += fmt::format("\n  {}: {}; {}", missing.backend, missing.reason, missing.remedy);
  }
  return {Error::Code::kFailedPrecondition, message};
}

}  // namespace

std::vector<OfferedDevice> ChooseOffers(const Discovery& found,
                                        const std::vector<std::string>& patterns,
                                        const PipelineOptions& options) {
  std::vector<OfferedDevice> offers;
  std::set<std::string> gpus;
  for (const Device& device : found.devices) {
    if (!IsAllowed(device, options) || !IsChosen(device, patterns)) continue;
    offers.push_back({.device = device});
    if (device.kind == DeviceKind::kGpu) gpus.insert(device.uuid);
  }
  if (offers.empty()) throw NothingToOffer(found, patterns);
  for (OfferedDevice& offer : offers) {
    offer.slots = SlotsFor(offer.device, static_cast<int>(gpus.size()), options.compile_jobs);
  }
  return offers;
}

}  // namespace tunefleet::agent
