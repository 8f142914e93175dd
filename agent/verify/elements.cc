#include "agent/verify/elements.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

namespace tunefleet::agent {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;

std::string PartText(ElementType type, double number) {
  if (std::isnan(number)) return "NaN";
  if (type == ElementType::kFloat64) return fmt::format("{}", number);
  return fmt::format("{}", static_cast<float>(number));
}

auto OrderOf(double number) {
  return std::pair(std::isnan(number), std::isnan(number) ? 0 : number);
}

template <std::size_t kBytes>
void SortAs(ElementType type, std::span<std::byte> bytes) {
  using Element = std::array<std::byte, kBytes>;
  const std::span elements(reinterpret_cast<Element*>(bytes.data()), bytes.size() / kBytes);
  if (IsInteger(type)) {
    const std::uint64_t sign = IsSignedInteger(type) ? std::uint64_t{1} << 63 : 0;
    std::ranges::sort(elements, {}, [&](const Element& element) {
      return static_cast<std::uint64_t>(LoadInteger(type, element.data())) ^ sign;
    });
  } else {
    std::ranges::sort(elements, {}, [&](const Element& element) {
      const std::complex<double> number = LoadComplex(type, element.data());
      return std::pair(OrderOf(number.real()), OrderOf(number.imag()));
    });
  }
}

}  // namespace

std::string ElementText(ElementType type, const std::byte* element) {
  if (IsSignedInteger(type)) return std::to_string(LoadInteger(type, element));
  if (IsInteger(type))
    return std::to_string(static_cast<std::uint64_t>(LoadInteger(type, element)));
  const std::complex<double> number = LoadComplex(type, element);
  const ElementType part = PartTypeOf(type);
  if (!IsComplex(type)) return PartText(part, number.real());
  return fmt::format("({}, {})", PartText(part, number.real()), PartText(part, number.imag()));
}

std::complex<double> LoadComplex(ElementType type, const std::byte* element) {
  if (type == ElementType::kFloat32) {  // By far the most common, and this runs for each element.
    float number = 0;
    std::memcpy(&number, element, sizeof number);
    return number;
  }
  if (!IsComplex(type)) return LoadFloat(type, element);
  const ElementType part = PartTypeOf(type);
  return {LoadFloat(part, element), LoadFloat(part, element + BytesOf(part))};
}

void SortElements(ElementType type, std::span<std::byte> elements) {
  switch (BytesOf(type)) {
    case 1:
      return SortAs<1>(type, elements);
    case 2:
      return SortAs<2>(type, elements);
    case 4:
      return SortAs<4>(type, elements);
    case 8:
      return SortAs<8>(type, elements);
    default:
      return SortAs<16>(type, elements);
  }
}

bool AllBytesAre(std::span<const std::byte> bytes, std::byte value) {
  return bytes.empty() ||
         (bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

ChunkedData ChunkedData::Of(const Contents& contents) {
  const std::span<const std::byte> bytes = contents.bytes();
  return {.size = bytes.size(),
          .read =
              [bytes](std::size_t offset, std::span<std::byte> into) {
                std::ranges::copy(bytes.subspan(offset, into.size()), into.begin());
              },
          .view = bytes};
}

void ChunkedData::ForEach(const Visit& visit) const {
  // Kept, because fresh pages would cost more than the copy.
  thread_local std::vector<std::byte> staging(kChunkBytes);
  for (std::size_t offset = 0; offset < size; offset += kChunkBytes) {
    const std::span chunk(staging.data(), std::min(kChunkBytes, size - offset));
    if (view.empty()) read(offset, chunk);
    visit(offset, view.empty() ? chunk : view.subspan(offset, chunk.size()));
  }
}

}  // namespace tunefleet::agent
