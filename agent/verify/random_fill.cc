#include "agent/verify/random_fill.h"

#include <algorithm>
#include <array>

#include "agent/verify/elements.h"
#include "agent/verify/vectorised.h"
#include "core/base/random.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kDrawsAtOnce = 128;

// Of one element. A range may hold no value of a narrow type at all.
constexpr int kMostDraws = 16;

// Random's state only counts in steps of this, so that any draw can be had without those before it.
constexpr std::uint64_t kRandomStep = 0x9e3779b97f4a7c15;

// Narrows the first `count` of `words`, and stores as many as fit. Returns the rest of `data`.
template <typename Bits, typename Word>
std::span<std::byte> StoreWords(const std::array<Word, kDrawsAtOnce>& words, std::size_t count,
                                std::span<std::byte> data) {
  std::array<Bits, kDrawsAtOnce> narrowed{};
#pragma omp simd
  for (std::size_t i = 0; i < kDrawsAtOnce; ++i) narrowed[i] = static_cast<Bits>(words[i]);
  const std::size_t bytes = std::min(data.size(), count * sizeof(Bits));
  if (data.size() >= sizeof narrowed) {
    std::memcpy(data.data(), narrowed.data(), sizeof narrowed);
  } else {
    std::memcpy(data.data(), narrowed.data(), bytes);
  }
  return data.subspan(bytes);
}

template <typename Format>
void FillFloats(std::uint64_t seed, double low, double high, std::span<std::byte> data) {
  using Word = typename Format::Word;
  std::array<Word, kDrawsAtOnce> drawn{};
  std::array<Word, kDrawsAtOnce> outside{};
  for (int draws = 0; !data.empty(); seed += kDrawsAtOnce * kRandomStep) {
    Word any_outside = 0;
#pragma omp simd reduction(| : any_outside)
    for (std::size_t i = 0; i < kDrawsAtOnce; ++i) {
      const auto whole = static_cast<std::int64_t>(Random(seed + i * kRandomStep).Next() >> 11);
      const Word bits = Format::Store(low + (high - low) * (static_cast<double>(whole) * 0x1p-53));
      const double stored = Format::Load(bits);
      const Word is_outside = (stored < low ? 1 : 0) | (stored < high ? 0 : 1);
      drawn[i] = bits;
      outside[i] = is_outside;
      any_outside |= is_outside;
    }
    std::size_t kept = any_outside == 0 ? kDrawsAtOnce : 0;
    if (any_outside == 0) draws = 0;
    for (std::size_t i = kept; i < kDrawsAtOnce; ++i) {
      if (outside[i] != 0 && ++draws < kMostDraws) continue;
      drawn[kept++] = drawn[i];
      draws = 0;
    }
    data = StoreWords<typename Format::Bits>(drawn, kept, data);
  }
}

TUNEFLEET_VECTORISED void FillRandomFloats(ElementType type, std::uint64_t seed, double low,
                                           double high, std::span<std::byte> data) {
  WithFloatFormat(type,
                  [&]<typename Format>(Format) { FillFloats<Format>(seed, low, high, data); });
}

// As Random::Below, while `width` is small enough for a double to do the division, and no draw has
// to be repeated. Returns how many elements it has filled.
template <typename Bits>
std::size_t FillFromNarrowRange(std::uint64_t seed, std::uint64_t low, std::uint64_t width,
                                std::span<std::byte> data) {
  if (width > 1 << 20) return 0;
  const auto bound = static_cast<std::int64_t>(width);
  const std::uint64_t carry = (std::uint64_t{1} << 32) % width;
  const double reciprocal = 1 / static_cast<double>(width);
  std::array<std::uint64_t, kDrawsAtOnce> drawn{};
  std::size_t done = 0;
  for (; (done + kDrawsAtOnce) * sizeof(Bits) <= data.size(); done += kDrawsAtOnce) {
    std::uint64_t may_repeat = 0;
#pragma omp simd reduction(| : may_repeat)
    for (std::size_t i = 0; i < kDrawsAtOnce; ++i) {
      const std::uint64_t draw = Random(seed + (done + i) * kRandomStep).Next();
      const auto folded = static_cast<std::int64_t>((draw >> 32) * carry + (draw & 0xffffffff));
      std::int64_t rest =
          folded - static_cast<std::int64_t>(static_cast<double>(folded) * reciprocal) * bound;
      rest += rest < 0 ? bound : 0;
      rest -= rest >= bound ? bound : 0;
      drawn[i] = low + static_cast<std::uint64_t>(rest);
      may_repeat |= draw < width ? 1 : 0;
    }
    if (may_repeat != 0) break;
    StoreWords<Bits>(drawn, kDrawsAtOnce, data.subspan(done * sizeof(Bits)));
  }
  return done;
}

TUNEFLEET_VECTORISED std::size_t FillRandomIntegers(std::size_t step, std::uint64_t seed,
                                                    std::uint64_t low, std::uint64_t width,
                                                    std::span<std::byte> data) {
  if (step == 1) return FillFromNarrowRange<std::uint8_t>(seed, low, width, data);
  if (step == 2) return FillFromNarrowRange<std::uint16_t>(seed, low, width, data);
  if (step == 4) return FillFromNarrowRange<std::uint32_t>(seed, low, width, data);
  return FillFromNarrowRange<std::uint64_t>(seed, low, width, data);
}

}  // namespace

void FillRandomly(ElementType type, const RandomContents& fill, std::span<std::byte> data) {
  if (!IsInteger(type)) {
    FillRandomFloats(type, fill.seed, std::get<double>(fill.low), std::get<double>(fill.high),
                     data);
  } else {
    const std::size_t step = BytesOf(type);
    const auto low = static_cast<std::uint64_t>(std::get<std::int64_t>(fill.low));
    const auto width = static_cast<std::uint64_t>(std::get<std::int64_t>(fill.high)) - low;
    const std::size_t done = FillRandomIntegers(step, fill.seed, low, width, data);
    Random random(fill.seed + done * kRandomStep);
    for (std::size_t at = done * step; at < data.size(); at += step) {
      StoreInteger(type, static_cast<std::int64_t>(low + random.Below(width)), &data[at]);
    }
  }
  if (fill.sorted) SortElements(type, data);
}

}  // namespace tunefleet::agent
