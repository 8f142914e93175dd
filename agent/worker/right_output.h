#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "agent/worker/contents.h"
#include "agent/worker/elements.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// Elements that a config wrote although the source of the right outputs did not.
struct Overwritten {
  std::uint64_t count = 0;
  std::string message;  // About the first.
};

// What one output should hold, and the comparison with it.
class RightOutput {
 public:
  // `source` is for messages: "the reference". `unwritten` is empty, or has a byte for each element
  // that is 1 where the source left it alone. Throws Failure if a value is NaN.
  RightOutput(const ResolvedArgument& argument, const Tolerance& tolerance, std::string source,
              Contents values, Contents unwritten = {});

  // Throws Failure unless `got`, after the `check`th compared run, agrees in the way that
  // `argument` asks for. Element by element, outputs of two sizes are compared as far as both go.
  // Elements whose only fault is that they were written are added to `overwritten` instead.
  void Check(const ResolvedArgument& argument, const ChunkedData& got, std::uint64_t check,
             Overwritten& overwritten) const;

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

  [[nodiscard]] bool Written(std::size_t index) const;
  void Survey(const ResolvedArgument& argument);
  void CheckElements(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison,
                     Overwritten& overwritten) const;
  // Returns its ErrorShare.
  [[nodiscard]] double CheckElement(const ResolvedArgument& argument, std::size_t index,
                                    const std::byte* got, std::byte poison,
                                    Overwritten& overwritten) const;
  void CheckSizes(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison) const;
  void CheckSum(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison) const;
  void CheckSorted(const ResolvedArgument& argument, const ChunkedData& got,
                   std::byte poison) const;

  // Visits the elements of `got` that were written, where their order does not matter.
  template <typename Visit>
  void ForEachWritten(const ResolvedArgument& argument, const ChunkedData& got, std::byte poison,
                      Visit visit) const;

  // How much of its allowed difference an agreeing element uses; 0 unless the mean is bounded.
  [[nodiscard]] double ErrorShare(ElementType type, const std::byte* got,
                                  const std::byte* right) const;
  void CheckMeanError(const ResolvedArgument& argument, double shares, std::size_t count) const;

  [[nodiscard]] bool Agrees(const ResolvedArgument& argument, const std::byte* got,
                            const std::byte* right) const;
  [[noreturn]] void Disagree(const ResolvedArgument& argument, const std::string& place,
                             const std::byte* got, const std::byte* right) const;

  Tolerance tolerance_;
  bool bounds_mean_;
  std::string source_;
  Contents values_;
  Contents unwritten_;
  std::vector<std::byte> sorted_;  // For COMPARE_SORTED.
  Sum sum_;
  double magnitude_ = 0;           // Of a typical element.
  double norm_ = 0;                // The root of the sum of squares.
  std::size_t nonzero_count_ = 0;  // Of finite floats.
  std::uint64_t unwritten_count_ = 0;
  bool needs_both_poisons_ = false;
  std::vector<std::byte> poisons_held_;  // The poisons that are also right values.
};

}  // namespace tunefleet::agent
