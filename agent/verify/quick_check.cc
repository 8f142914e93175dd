#include "agent/verify/quick_check.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "agent/verify/vectorised.h"

namespace tunefleet::agent {
namespace {

// Small enough to stay in the first cache after memcmp, and for its shares to add up in a float.
constexpr std::size_t kQuickCheckBytes = 8192;

// Images are compared within a level or two.
template <typename Integer>
struct ShortInteger {
  using Bits = Integer;
  using Word = std::uint32_t;
  using Number = float;
  static Number Load(Word bits) { return static_cast<Integer>(bits); }
};

// `got` holds whole words.
template <typename Format>
QuickVerdict QuickCheckBlock(std::span<const std::byte> got, const std::byte* right,
                             const PartBound& bound) {
  using Word = typename Format::Word;
  using Number = typename Format::Number;
  constexpr int kWordBits = 8 * sizeof(Word);
  constexpr int kElementBits = 8 * sizeof(typename Format::Bits);
  constexpr Word kElement = ~Word{0} >> (kWordBits - kElementBits);
  constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
  const auto slack = static_cast<Number>(bound.slack);
  const auto rtol = static_cast<Number>(bound.rtol);
  const auto cap = static_cast<Number>(bound.cap);
  const auto rounding = static_cast<Number>(bound.rounding);
  const std::byte* const ours = got.data();
  const std::size_t count = got.size() / sizeof(Word);
  Word doubts = 0;
  Number shares = 0;
#pragma omp simd reduction(| : doubts) reduction(+ : shares)
  for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (int shift = 0; shift < kWordBits; shift += kElementBits) {
      const Word our_bits = BitsAt<Word>(ours, i) >> shift & kElement;
      const Word their_bits = BitsAt<Word>(right, i) >> shift & kElement;
      const Number theirs = Format::Load(their_bits);
      const Number error = std::abs(Format::Load(our_bits) - theirs);
      const Number tolerated = slack + rtol * std::abs(theirs);
      const Number least = rounding * Binade(theirs);
      const Number capped = cap > least ? cap : least;
      const Number allowed = tolerated < capped ? tolerated : capped;
      const Number share = error / tolerated;
      // An infinity or a NaN on either side, as poison is, fails both tests.
      doubts |= error < allowed ? 0 : our_bits ^ their_bits;
      shares += share < kInfinity ? share : 0;
    }
  }
  return {.clear = doubts == 0, .shares = shares};
}

TUNEFLEET_VECTORISED QuickVerdict QuickCheckUnequal(ElementType type,
                                                    std::span<const std::byte> got,
                                                    const std::byte* right,
                                                    const PartBound& bound) {
  const auto quick_check = [&]<typename Format>(Format) {
    return QuickCheckBlock<Format>(got, right, bound);
  };
  if (!IsInteger(type)) return WithFloatFormat(type, quick_check);
  if (type == ElementType::kInt8) return quick_check(ShortInteger<std::int8_t>{});
  if (type == ElementType::kUint8) return quick_check(ShortInteger<std::uint8_t>{});
  if (type == ElementType::kInt16) return quick_check(ShortInteger<std::int16_t>{});
  if (type == ElementType::kUint16) return quick_check(ShortInteger<std::uint16_t>{});
  return {.clear = false};
}

#ifdef __x86_64__
// The vectoriser does not use the instruction that widens float16, and takes ten in its place.
__attribute__((target("avx,f16c"))) QuickVerdict QuickCheckWidened(std::span<const std::byte> got,
                                                                   const std::byte* right,
                                                                   const PartBound& bound) {
  constexpr std::size_t kWidened = 1024;
  alignas(64) std::array<std::array<float, kWidened>, 2> wide;
  QuickVerdict all;
  std::size_t at = 0;
  for (; at + 2 * kWidened <= got.size(); at += 2 * kWidened) {
    for (std::size_t i = 0; i < kWidened; i += 8) {
      const auto* const ours = reinterpret_cast<const __m128i*>(got.data() + at + 2 * i);
      const auto* const theirs = reinterpret_cast<const __m128i*>(right + at + 2 * i);
      __builtin_prefetch(ours + kWidened / 4);
      __builtin_prefetch(theirs + kWidened / 4);
      _mm256_store_ps(&wide[0][i], _mm256_cvtph_ps(_mm_loadu_si128(ours)));
      _mm256_store_ps(&wide[1][i], _mm256_cvtph_ps(_mm_loadu_si128(theirs)));
    }
    all += QuickCheckUnequal(ElementType::kFloat32, std::as_bytes(std::span(wide[0])),
                             std::as_bytes(std::span(wide[1])).data(), bound);
  }
  return all += QuickCheckUnequal(ElementType::kFloat16, got.subspan(at), right + at, bound);
}
#endif

QuickVerdict QuickCheckQuickly(ElementType type, std::span<const std::byte> got,
                               const std::byte* right, const PartBound& bound) {
#ifdef __x86_64__
  if (type == ElementType::kFloat16 && __builtin_cpu_supports("avx2") != 0) {
    return QuickCheckWidened(got, right, bound);
  }
#endif
  return QuickCheckUnequal(type, got, right, bound);
}

TUNEFLEET_VECTORISED bool AreFinite(ElementType type, std::span<const std::byte> elements) {
  return WithFloatFormat(type, [&]<typename Format>(Format) {
    using Bits = typename Format::Bits;
    if constexpr (sizeof(Bits) == 1) {
      return std::ranges::all_of(elements, [](std::byte bits) {
        return std::isfinite(Format::Load(std::to_integer<Bits>(bits)));
      });
    }
    const auto exponent =
        static_cast<Bits>(Format::Store(2) | Format::Store(1));  // All of its bits.
    const std::byte* const data = elements.data();
    const std::size_t count = elements.size() / sizeof(Bits);
    Bits found = 0;
#pragma omp simd reduction(| : found)
    for (std::size_t i = 0; i < count; ++i) {
      found |= static_cast<Bits>((BitsAt<Bits>(data, i) & exponent) == exponent ? 1 : 0);
    }
    return found == 0;
  });
}

}  // namespace

double EpsilonOf(ElementType type) {
  if (type == ElementType::kFloat4E2M1) return 0x1p-1;
  if (type == ElementType::kFloat8E5M2) return 0x1p-2;
  if (type == ElementType::kFloat8E4M3) return 0x1p-3;
  if (type == ElementType::kFloat16) return 0x1p-10;
  if (type == ElementType::kBfloat16) return 0x1p-7;
  return PartTypeOf(type) == ElementType::kFloat32 ? 0x1p-23 : 0x1p-52;
}

double UlpOf(ElementType type, double magnitude) {
  double smallest_normal = 0x1p-126;
  if (type == ElementType::kFloat4E2M1) smallest_normal = 1;
  if (type == ElementType::kFloat8E4M3) smallest_normal = 0x1p-6;
  if (type == ElementType::kFloat8E5M2 || type == ElementType::kFloat16) smallest_normal = 0x1p-14;
  if (PartTypeOf(type) == ElementType::kFloat64) smallest_normal = 0x1p-1022;
  return EpsilonOf(type) * std::max(Binade(magnitude), smallest_normal);
}

double Bound::Allowed(ElementType type, double magnitude) const {
  return std::min(Tolerated(magnitude), std::max(cap, kRoundingUlps * UlpOf(type, magnitude)));
}

PartBound::PartBound(ElementType type, const Bound& bound)
    : slack(bound.slack),
      rtol(bound.rtol),
      cap(std::max(bound.cap, kRoundingUlps * UlpOf(type, 0))),
      rounding(kRoundingUlps * EpsilonOf(type)) {
  // Integers that are just within the bound are common.
  if (IsInteger(type)) slack = std::nextafter(static_cast<float>(slack), HUGE_VALF);
  if (!IsComplex(type)) return;
  for (double* each : {&slack, &rtol, &cap, &rounding}) *each /= std::numbers::sqrt2;
}

QuickVerdict QuickCheck(ElementType type, std::span<const std::byte> got, const std::byte* right,
                        const Bound& bound) {
  const PartBound of_parts(type, bound);
  QuickVerdict all;
  const auto add = [&](std::span<const std::byte> ours, const std::byte* theirs) {
    if (std::memcmp(ours.data(), theirs, ours.size()) == 0) return;
    all += QuickCheckQuickly(type, ours, theirs, of_parts);
  };
  std::array<std::array<std::byte, 8>, 2> rest{};
  const std::size_t whole = got.size() - got.size() % rest[0].size();
  for (std::size_t at = 0; at < whole; at += kQuickCheckBytes) {
    add(got.subspan(at, std::min(kQuickCheckBytes, whole - at)), right + at);
  }
  std::copy_n(got.data() + whole, got.size() - whole, rest[0].begin());
  std::copy_n(right + whole, got.size() - whole, rest[1].begin());
  add(rest[0], rest[1].data());
  return all;
}

bool AllFinite(ElementType type, std::span<const std::byte> elements) {
  return AreFinite(type, elements);
}

}  // namespace tunefleet::agent
