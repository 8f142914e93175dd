#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/verify/contents.h"
#include "core/job/element_type.h"

namespace tunefleet::agent {

// A buffer as it was before the run.
struct Input {
  std::string name;
  ElementType type = ElementType::kFloat32;
  Contents contents;
};

// What the right values of a float output say about how closely they can be matched, and have to
// be. It is taken from a few thousand elements all over the output.
//
// A lazy output is one that takes no work: the buffer as it was, a copy of an input, or the mean
// everywhere. Its signal is the RMS of its difference from the right values. Where that is small
// beside the values, a tolerance that follows their size would pass the lazy output.
struct OutputStats {
  // `unwritten` is as for RightOutput. `inputs` include the output's own buffer.
  [[nodiscard]] static OutputStats Of(ElementType type, std::span<const std::byte> values,
                                      std::span<const std::byte> unwritten,
                                      const std::vector<Input>& inputs);

  // The largest error that is still far from every lazy output, for a config whose errors are
  // `mean_error` on average.
  [[nodiscard]] double Cap(double mean_error) const;

  double typical = 0;  // The size of an element, leaving out masks, padding and a few huge ones.
  double spread = 0;   // The largest magnitude over the ninth decile.
  double rounded_count = 0;  // About how many elements can have a rounding error.
  // Of the written elements, those that stand for all values beyond the type's range.
  double saturated_share = 0;

  // How far an element may be off: by the buffer as it was and the inputs, and by the mean.
  double input_cap = std::numeric_limits<double>::infinity();
  double mean_cap = std::numeric_limits<double>::infinity();
  double mean_signal = 0;
  double sum_error = 0;  // The most that the order of a long sum could change an element.

  // For a 16-bit type: a lazy output that is not the right one, but lost in its rounding.
  std::optional<std::string> lost_in_rounding;
};

}  // namespace tunefleet::agent
