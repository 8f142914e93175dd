#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/verify/blind_spot.h"
#include "agent/verify/contents.h"
#include "agent/verify/elements.h"
#include "agent/verify/failure.h"
#include "agent/verify/output_stats.h"
#include "agent/verify/parts.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// Elements to which a config gave a value although the source of the right outputs gave them none:
// it left them unwritten, as they were, or NaN.
struct Overwritten {
  std::uint64_t count = 0;
  std::string message;  // About the first.
};

class RightOutput;

// The data from which right outputs were computed.
struct InputData {
  std::vector<Input> inputs{};  // With the output's own buffer, if that has contents.
  // Set if they are not the job's own data: the same output for those.
  const RightOutput* on_own_data = nullptr;
  std::vector<Part> parts{};  // If any, each is compared by the statistics of its own values.
};

// What one output should hold, and the comparison with it.
class RightOutput {
 public:
  // `source` is for messages: "the reference". `unwritten` is empty, or has a byte for each element
  // that is 1 where the source left it alone. Throws Failure if all of the job's values are NaN.
  RightOutput(const ResolvedArgument& argument, const Tolerance& tolerance, std::string source,
              Contents values, Contents unwritten = {}, const InputData& data = {});

  // Throws Failure unless `got`, after the `check`th compared run, agrees in the way that
  // `argument` asks for. Element by element, outputs of two sizes are compared as far as both go.
  // Elements whose only fault is that they were written are added to `overwritten` instead.
  void Check(const ResolvedArgument& argument, const ChunkedData& got, std::uint64_t check,
             Overwritten& overwritten) const;

  [[nodiscard]] const BlindSpot& blind_spot() const { return blind_spot_; }
  [[nodiscard]] std::uint64_t unwritten_count() const { return unwritten_count_; }

  // True if one compared run cannot show that exactly the right elements are written.
  [[nodiscard]] bool NeedsBothPoisons() const { return needs_both_poisons_; }

 private:
  // Integers are added exactly, modulo 2^64.
  struct Sum {
    void Add(ElementType type, const std::byte* element);

    // False for many small elements, such as flags, whose sum is a count.
    [[nodiscard]] bool MayHaveWrapped(ElementType type) const;

    std::complex<long double> value;
    std::uint64_t bits = 0;
    std::uint64_t count = 0;
    std::uint64_t largest = 0;  // Magnitude of an integer.
  };

  struct PartOutput;

  [[nodiscard]] bool Written(std::size_t index) const {
    return unwritten_.bytes().empty() || unwritten_.bytes()[index] == std::byte{0};
  }

  // In right_output.cc: what follows from the right values.
  void Divide(const ResolvedArgument& argument, const Tolerance& tolerance, const InputData& data);
  void Collect(const ResolvedArgument& argument);
  void AllowForCancellation(const ResolvedArgument& argument, const InputData& data);
  void FindBlindSpot(const ResolvedArgument& argument);

  // In comparison.cc: element by element.
  void CheckParts(const ChunkedData& got, std::uint64_t check, Overwritten& overwritten) const;
  // Of the elements that both outputs have.
  [[nodiscard]] QuickVerdict QuickCheckAll(ElementType type, const ChunkedData& got,
                                           const Bound& bound) const;
  void CheckElements(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison,
                     Overwritten& overwritten) const;
  void CheckElement(const ResolvedArgument& argument, std::size_t index, const std::byte* got,
                    std::byte poison, const Bound& bound, Overwritten& overwritten) const;
  void CheckChanged(const ResolvedArgument& argument, const ChunkedData& got) const;
  void CheckSizes(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison) const;
  void CheckMeanError(const ResolvedArgument& argument, double shares) const;
  void CheckBias(const ResolvedArgument& argument, const ChunkedData& got, double shares) const;
  [[nodiscard]] bool Agrees(ElementType type, const std::byte* got, const std::byte* right,
                            const Bound& bound) const;
  [[nodiscard]] std::string Difference(ElementType type, const std::string& place,
                                       const std::byte* got, const std::byte* right,
                                       const Bound& bound) const;
  [[nodiscard]] static Failure Disagreement(const std::string& message, ElementType type,
                                            const std::byte* got);

  // In unordered_comparison.cc: where the elements' order does not matter.
  void CheckSum(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison) const;
  void CheckSorted(const ResolvedArgument& argument, const ChunkedData& got,
                   std::byte poison) const;
  template <typename Visit>
  void ForEachWritten(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison,
                      Visit visit) const;

  Tolerance tolerance_;
  bool bounds_mean_;
  bool on_other_data_;  // Where no finite number is right, any will do.
  std::string source_;
  Contents values_;
  Contents unwritten_;
  Contents before_;  // Empty if the buffer has no contents of its own.

  std::vector<std::shared_ptr<const PartOutput>> parts_;

  OutputStats stats_;
  Bound bound_;
  std::vector<std::byte> sorted_;  // For COMPARE_SORTED.
  Sum sum_;                        // For COMPARE_SUM, as is the next.
  double norm_ = 0;                // The root of the sum of squares.
  std::uint64_t unwritten_count_ = 0;
  bool needs_both_poisons_ = false;
  std::vector<std::byte> poisons_held_;  // The poisons that are also right values.

  std::size_t close_calls_ = 0;  // How many elements may differ.

  BlindSpot blind_spot_;
  bool must_change_ = false;  // The buffer as it was is within the bound, but is not right.
  bool compared_ = true;
};

struct RightOutput::PartOutput {
  ResolvedArgument argument;
  std::size_t offset_bytes = 0;
  RightOutput right;
};

}  // namespace tunefleet::agent
