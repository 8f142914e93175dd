#pragma once

#include <Eigen/Core>
#include <span>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/search/model/encoding.h"
#include "core/search/model/gaussian_process.h"
#include "core/search/model/targets.h"
#include "core/search/strategy.h"

namespace tunefleet {

// What the model believes before its first result. Each prior gets a model of its own, whose
// opinion of a config becomes one more feature and one more trend. The trend's slope starts
// positive and is learned from the results, so a misleading prior is outvoted or read backwards.
// A prior that is only noise gets no model. With no priors, this is the plain Encoding.
class WarmStart {
 public:
  explicit WarmStart(Encoding encoding) : encoding_(std::move(encoding)) {}
  WarmStart(const Space& space, std::span<const Prior> priors, Random& random);

  [[nodiscard]] bool cold() const { return sources_.empty(); }
  [[nodiscard]] const Encoding& encoding() const { return encoding_; }

  // Each prior's best config that is in the space.
  [[nodiscard]] const std::vector<Point>& champions() const { return champions_; }

  // Configs of the space that did well in some prior.
  [[nodiscard]] const std::vector<Point>& favorites() const { return favorites_; }

  // Whether the priors, taken together, order these results better than chance would.
  [[nodiscard]] bool AgreesWith(const TrainingSet& results) const;

  // The sum of squares by which an unfitted model misses each of these results, given the others.
  [[nodiscard]] float Misfit(const TrainingSet& results) const;

  [[nodiscard]] ModelInputs Encode(std::span<const Point> points) const;
  [[nodiscard]] Covariance StartingCovariance() const;

  // The target that each row of encoded inputs is expected to have.
  [[nodiscard]] Eigen::VectorXf Expected(const Eigen::Ref<const ModelInputs>& inputs) const;

 private:
  struct Source {
    Covariance covariance;
    ModelInputs inputs;
    Eigen::VectorXf weights;
    float offset = 0;  // These two standardise its opinion over the space.
    float scale = 1;

    [[nodiscard]] Eigen::VectorXf Opinion(const ModelInputs& configs) const;
  };

  void AddSource(const Space& space, const Prior& prior, Random& random);

  Encoding encoding_;
  std::vector<Source> sources_;
  std::vector<Point> champions_;
  std::vector<Point> favorites_;
};

}  // namespace tunefleet
