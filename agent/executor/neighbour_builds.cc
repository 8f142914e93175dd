#include "agent/executor/neighbour_builds.h"

#include <list>
#include <map>

#include "agent/runner/neighbours.h"

namespace tunefleet::agent {

NeighbourBuilds BuildNeighbours(const PreparedLease& work, const WorkloadConfigs& needed,
                                const std::vector<const PreparedConfig*>& contenders,
                                Builder& builder) {
  std::vector<Values> configs;
  for (const PreparedConfig* contender : contenders) configs.push_back(contender->config);
  const PreparedConfig& baseline = *contenders.front();
  const std::vector<Neighbour> neighbours =
      NeighboursOf(work.job.plan(), configs, baseline.workload, baseline.device->limits);

  std::list<PreparedConfig> all_prepared;
  std::vector<PreparedConfig*> to_build;
  std::map<std::pair<const Neighbour*, const PreparedConfig*>, const PreparedConfig*> moved;
  for (const Neighbour& neighbour : neighbours) {
    const auto move = [&](const PreparedConfig& own) {
      PreparedConfig& prepared = all_prepared.emplace_back(
          PreparedConfig{own.config, neighbour.workload, own.device, own.reference});
      if (!Builder::Resolve(work.job, prepared)) return;
      if (!neighbour.small && prepared.resolved.build.key != own.resolved.build.key) return;
      to_build.push_back(&prepared);
      moved[{&neighbour, &own}] = &prepared;
    };
    if (needed.reference) move(*needed.reference);
    for (const std::size_t index : neighbour.contenders) move(*contenders[index]);
  }
  builder.BuildAll(work.job, to_build, work.stop);

  NeighbourBuilds built;
  for (const Neighbour& neighbour : neighbours) {
    const auto find_built = [&](const PreparedConfig& own) -> const PreparedConfig* {
      const auto found = moved.find({&neighbour, &own});
      if (found == moved.end() || !found->second->build->ok()) return nullptr;
      built.builds.push_back(found->second->build);
      return found->second;
    };
    NeighbourTask task{neighbour.workload, neighbour.small, neighbour.resizes};
    if (needed.reference) {
      const PreparedConfig* reference = find_built(*needed.reference);
      if (reference == nullptr) continue;
      task.reference = reference->AsReference();
    }
    for (const std::size_t index : neighbour.contenders) {
      if (const PreparedConfig* prepared = find_built(*contenders[index])) {
        task.contenders[index] = prepared->AsConfig();
      }
    }
    built.tasks.push_back(std::move(task));
  }
  return built;
}

}  // namespace tunefleet::agent
