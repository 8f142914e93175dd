#include "agent/pipeline/neighbour_builds.h"

#include <list>
#include <map>

#include "agent/runner/neighbours.h"

namespace tunefleet::agent {

NeighbourBuilds BuildNeighbours(const Assignment& work, const Lineup& lineup,
                                const std::vector<const Variant*>& contenders, Builder& builder) {
  std::vector<Values> configs;
  for (const Variant* contender : contenders) configs.push_back(contender->config);
  const Variant& baseline = *contenders.front();
  const std::vector<Neighbour> neighbours =
      NeighboursOf(work.job.plan(), configs, baseline.workload, baseline.device->limits);

  std::list<Variant> variants;
  std::vector<Variant*> to_build;
  std::map<std::pair<const Neighbour*, const Variant*>, const Variant*> moved;
  for (const Neighbour& neighbour : neighbours) {
    const auto move = [&](const Variant& own) {
      Variant& variant =
          variants.emplace_back(Variant{own.config, neighbour.workload, own.device, own.reference});
      if (!Builder::Resolve(work.job, variant)) return;
      if (!neighbour.small && variant.resolved.build.key != own.resolved.build.key) return;
      to_build.push_back(&variant);
      moved[{&neighbour, &own}] = &variant;
    };
    if (lineup.reference) move(*lineup.reference);
    for (const std::size_t index : neighbour.contenders) move(*contenders[index]);
  }
  builder.BuildAll(work.job, to_build, work.stop);

  NeighbourBuilds built;
  for (const Neighbour& neighbour : neighbours) {
    const auto find_built = [&](const Variant& own) -> const Variant* {
      const auto found = moved.find({&neighbour, &own});
      if (found == moved.end() || !found->second->build->ok()) return nullptr;
      built.builds.push_back(found->second->build);
      return found->second;
    };
    NeighbourTask task{neighbour.workload, neighbour.small, neighbour.resizes};
    if (lineup.reference) {
      const Variant* reference = find_built(*lineup.reference);
      if (reference == nullptr) continue;
      task.reference = reference->AsReference();
    }
    for (const std::size_t index : neighbour.contenders) {
      if (const Variant* variant = find_built(*contenders[index])) {
        task.contenders[index] = variant->AsConfig();
      }
    }
    built.tasks.push_back(std::move(task));
  }
  return built;
}

}  // namespace tunefleet::agent
