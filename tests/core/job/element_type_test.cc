#include "core/job/element_type.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

namespace tunefleet {
namespace {

using TwoBytes = std::array<std::byte, 2>;

std::uint16_t BitsOf(ElementType type, double number) {
  TwoBytes element{};
  StoreFloat(type, number, element.data());
  return std::bit_cast<std::uint16_t>(element);
}

double NumberOf(ElementType type, int bits) {
  return LoadFloat(type, std::bit_cast<TwoBytes>(static_cast<std::uint16_t>(bits)).data());
}

TEST(ElementType, ShortFloatsHaveTheStandardBits) {
  EXPECT_EQ(BitsOf(ElementType::kFloat16, 1), 0x3C00);
  EXPECT_EQ(BitsOf(ElementType::kFloat16, -0.0), 0x8000);
  EXPECT_EQ(BitsOf(ElementType::kFloat16, 0x1p-24), 0x0001);
  EXPECT_EQ(BitsOf(ElementType::kFloat16, 65519), 0x7BFF);
  EXPECT_EQ(BitsOf(ElementType::kFloat16, 65520), 0x7C00);
  EXPECT_EQ(BitsOf(ElementType::kFloat16, NAN), 0x7E00);
  for (int bits = 0; bits <= 0x7F80; ++bits) {
    ASSERT_EQ(NumberOf(ElementType::kBfloat16, bits), std::bit_cast<float>(bits << 16));
  }
}

TEST(ElementType, EveryShortFloatRoundsToNearestWithTiesToEven) {
  for (const ElementType type : {ElementType::kFloat16, ElementType::kBfloat16}) {
    for (int bits = 0; std::isfinite(NumberOf(type, bits + 1)); ++bits) {
      const double middle = (NumberOf(type, bits) + NumberOf(type, bits + 1)) / 2;
      ASSERT_EQ(BitsOf(type, -NumberOf(type, bits)), bits | 0x8000);
      ASSERT_EQ(BitsOf(type, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(BitsOf(type, middle), bits + bits % 2);
      ASSERT_EQ(BitsOf(type, std::nextafter(middle, HUGE_VAL)), bits + 1);
    }
  }
}

// As in the Open Compute Project's specifications of the FP8 and MX formats.
TEST(ElementType, TinyFloatsHaveTheStandardBitsAndSaturateWithoutAnInfinity) {
  const std::array kFloat4 = {0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
  for (int bits = 0; bits < 8; ++bits) {
    EXPECT_EQ(NumberOf(ElementType::kFloat4E2M1, bits), kFloat4[bits]);
    EXPECT_EQ(BitsOf(ElementType::kFloat4E2M1, -kFloat4[bits]), (8 + bits) * 0x11);
  }
  EXPECT_EQ(BitsOf(ElementType::kFloat4E2M1, 2.5), 0x44);
  EXPECT_EQ(BitsOf(ElementType::kFloat4E2M1, 100), 0x77);
  EXPECT_EQ(NumberOf(ElementType::kFloat8E4M3, 0x01), 0x1p-9);
  EXPECT_EQ(NumberOf(ElementType::kFloat8E4M3, 0x78), 256);
  EXPECT_EQ(NumberOf(ElementType::kFloat8E4M3, 0xFE), -448);
  EXPECT_TRUE(std::isnan(NumberOf(ElementType::kFloat8E4M3, 0x7F)));
  EXPECT_EQ(BitsOf(ElementType::kFloat8E4M3, HUGE_VAL), 0x7E);
  for (int bits = 0; bits <= 0x7C; ++bits) {
    EXPECT_EQ(BitsOf(ElementType::kFloat8E5M2, NumberOf(ElementType::kFloat16, bits << 8)), bits);
    EXPECT_EQ(BitsOf(ElementType::kFloat8E4M3, NumberOf(ElementType::kFloat8E4M3, bits)), bits);
  }
}

TEST(ElementType, IntegersKnowTheirRange) {
  EXPECT_TRUE(HoldsInteger(ElementType::kInt8, -128));
  EXPECT_FALSE(HoldsInteger(ElementType::kInt8, 128));
  EXPECT_TRUE(HoldsInteger(ElementType::kUint32, 4'294'967'295));
  EXPECT_FALSE(HoldsInteger(ElementType::kUint64, -1));
  EXPECT_FALSE(HoldsInteger(ElementType::kBool, 2));
  EXPECT_EQ(BitsOf(ElementType::kInt16, -1.9), 0xFFFF);
}

TEST(ElementType, GoesByTheNamesOfC) {
  EXPECT_EQ(ElementTypeNamed("unsigned int"), ElementType::kUint32);
  EXPECT_EQ(ElementTypeNamed("std::complex<double>"), ElementType::kComplex128);
  EXPECT_EQ(ElementTypeNamed("__nv_bfloat16"), ElementType::kBfloat16);
  EXPECT_EQ(ElementTypeNamed(""), std::nullopt);
}

}  // namespace
}  // namespace tunefleet
