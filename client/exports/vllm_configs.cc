#include "client/exports/vllm_configs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "core/base/error.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

template <typename PartOf>
void RequireOneInFile(std::span<const v1::Best> bests, std::string_view flag, PartOf part_of) {
  std::set<std::string> parts;
  for (const v1::Best& best : bests) parts.insert(part_of(best));
  if (parts.size() == 1) return;
  throw BadInput(fmt::format("the bests do not fit in one of vLLM's files; give {} with one of: {}",
                             flag, fmt::join(parts, ", ")));
}

std::string NameOfBatchSize(std::span<const v1::Best> bests) {
  std::map<std::string, std::set<std::int64_t>> integers;
  for (const v1::Best& best : bests) {
    for (const auto& [name, value] : FromProto(best.workload())) {
      if (const auto* size = std::get_if<std::int64_t>(&value)) integers[name].insert(*size);
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, sizes] : integers) {
    if (sizes.size() > 1 || integers.size() == 1) names.push_back(name);
  }
  if (names.size() == 1) return names.front();
  if (names.size() > 1) {
    throw BadInput(
        fmt::format("the workloads differ in {}; fix all but the batch size with "
                    "--workload NAME=VALUE",
                    fmt::join(names, ", ")));
  }
  if (integers.contains("M")) return "M";  // As vLLM calls it.
  throw BadInput("cannot tell the batch size: tune for two values of it, or call it M");
}

}  // namespace

std::string VllmConfigs(std::span<const v1::Best> bests) {
  RequireOneInFile(bests, "the kernel's hash", [](auto& best) { return best.kernel_hash(); });
  RequireOneInFile(bests, "--device", [](auto& best) { return best.target().device(); });
  RequireOneInFile(bests, "--toolkit", [](auto& best) { return best.target().toolkit(); });
  RequireOneInFile(bests, "--profile", [](auto& best) { return best.profile(); });
  const std::string batch = NameOfBatchSize(bests);

  std::map<std::int64_t, const v1::Best*> by_size;
  for (const v1::Best& best : bests) {
    Values workload = FromProto(best.workload());
    const auto* size = std::get_if<std::int64_t>(&workload[batch]);
    if (size == nullptr) throw BadInput(fmt::format("not every workload has an integer {}", batch));
    const v1::Best*& chosen = by_size[*size];
    if (chosen != nullptr && FromProto(chosen->workload()) != workload) {
      throw BadInput(fmt::format("{} and {} have the same batch size; choose with --workload",
                                 ToText(FromProto(chosen->workload())), ToText(workload)));
    }
    if (chosen == nullptr || best.id() > chosen->id()) chosen = &best;
  }
  std::vector<std::string> lines;
  lines.reserve(by_size.size());
  for (const auto& [size, best] : by_size) {
    Values config = FromProto(best->config());
    // The Triton decorator's word for a parameter that a config does not set.
    std::erase_if(config, [](const auto& each) {
      const auto* text = std::get_if<std::string>(&each.second);
      return text != nullptr && *text == "default";
    });
    lines.push_back(fmt::format("  \"{}\": {}", size, ToJsonText(config)));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(lines, ",\n"));
}

}  // namespace tunefleet::client
