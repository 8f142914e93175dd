#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/value.h"
#include "core/expr/scope.h"

namespace tunefleet {

struct Parameter {
  std::string name;
  std::vector<Value> values;
};

// A config, as the index of its value for each parameter.
using Point = std::vector<std::uint32_t>;

// A derived value. Its expression may name parameters, constants and earlier definitions.
struct Definition {
  std::string name;
  std::string expression;
};

struct SpaceSpec {
  std::vector<Parameter> parameters = {};
  std::vector<std::string> constraints = {};
  // Workload values and device limits (Values convert to a Scope). A config must satisfy the
  // constraints under every one of these; an empty list stands for one empty scope.
  std::vector<Scope> constants = {};
  // A definition is evaluated only where a constraint reads it.
  std::vector<Definition> let = {};
};

inline constexpr std::size_t kMaxSpaceParameters = 256;

// The configs that satisfy the constraints: counted, indexed and sampled without being listed.
// Never empty. Immutable, cheap to copy and thread-safe.
class Space {
 public:
  // A repeated value counts once. With no parameters there is one config, the empty one.
  //
  // A constraint that divides by zero excludes that config. Any other failure of a constraint is an
  // error only for a config that no constraint excludes, so one constraint can guard another.
  //
  // Throws Error, with a field such as "constraints[1]", "let.cells" or "parameters.tile", for
  // such a failure, bad syntax, an unknown name, a parameter without values, an empty space, or
  // one that cannot be counted within a few seconds.
  explicit Space(SpaceSpec spec);

  // Exactly `points`, given in any order. Throws Error if there are none, if one is out of range,
  // or if a parameter repeats a value.
  Space(std::vector<Parameter> parameters, std::vector<Point> points);

  [[nodiscard]] const std::vector<Parameter>& parameters() const;

  // The number of configs, or 2^64 - 1 if there are more.
  [[nodiscard]] std::uint64_t size() const;

  // The exact number of configs with and without the constraints, in decimal digits.
  [[nodiscard]] std::string ValidCountText() const;
  [[nodiscard]] std::string CartesianCountText() const;

  // The config at `rank`, which is below size(), with the first parameter varying slowest.
  [[nodiscard]] Point At(std::uint64_t rank) const;

  // False also for a point of the wrong length or with an index out of range.
  [[nodiscard]] bool Contains(const Point& point) const;

  // Each config is equally likely, however many there are.
  [[nodiscard]] Point Sample(Random& random) const;

  [[nodiscard]] Values ConfigOf(const Point& point) const;

  // Nothing unless `config` gives each parameter one of its values and names nothing else. The
  // point may still break a constraint: ask Contains.
  [[nodiscard]] std::optional<Point> PointOf(const Values& config) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tunefleet
