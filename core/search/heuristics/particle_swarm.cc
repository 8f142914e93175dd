// Particle swarm optimisation: each particle flies towards its own best config and the swarm's.

#include <algorithm>
#include <vector>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class ParticleSwarm final : public Population {
 public:
  ParticleSwarm(const SearchContext& search, const Options& options)
      : Population(search, options.Count("popsize"), options.Count("maxiter")),
        particles_(options.Count("popsize")),
        inertia_(options.Number("w")),
        own_pull_(options.Number("c1")),
        swarm_pull_(options.Number("c2")) {}

 private:
  // A member is its particle's best config so far.
  struct Particle {
    Position position;
    Position velocity;
  };

  void Placed(std::size_t member) override {
    auto& [position, velocity] = particles_[member];
    position = PositionOf(search().space, members()[member].point);
    velocity.resize(position.size());
    for (double& speed : velocity) speed = search().random.Uniform() - 0.5;
  }

  Point Step(std::size_t member) override {
    Random& random = search().random;
    auto& [position, velocity] = particles_[member];
    const Position own_best = PositionOf(search().space, members()[member].point);
    const Position swarm_best = PositionOf(search().space, members()[BestMember()].point);
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      double speed = inertia_ * velocity[axis];
      speed += own_pull_ * random.Uniform() * (own_best[axis] - position[axis]);
      speed += swarm_pull_ * random.Uniform() * (swarm_best[axis] - position[axis]);
      velocity[axis] = std::clamp(speed, -1.0, 1.0);
      position[axis] = std::clamp(position[axis] + velocity[axis], 0.0, 1.0);
    }
    return Snap(search(), position, members()[member].point);
  }

  std::vector<Particle> particles_;
  double inertia_;
  double own_pull_;
  double swarm_pull_;
};

}  // namespace

StrategyKind ParticleSwarmKind() {
  return {.name = "pso",
          .aliases = {"particle_swarm"},
          .options = {CountOption("popsize", 20, 1, 10000),
                      CountOption("maxiter", 100, 1, kMaxRounds), NumberOption("w", 0.5, 0, 10),
                      NumberOption("c1", 2, 0, 10), NumberOption("c2", 1.5, 0, 10)},
          .make = MakeProposer<ParticleSwarm>};
}

}  // namespace tunefleet
