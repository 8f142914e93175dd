#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <string_view>

#include "tests/doubles/ptx/instructions.h"
#include "tests/doubles/ptx/numbers.h"
#include "tests/doubles/ptx/thread.h"

namespace tunefleet::doubles {
namespace {

using Bits = std::uint64_t;

struct RealInputs {
  double a, b, c;
};
struct RealOperation {
  std::string_view name;
  double (*compute)(RealInputs);
};

constexpr auto kRealOperations = std::to_array<RealOperation>({
    {"add", [](RealInputs x) { return x.a + x.b; }},
    {"sub", [](RealInputs x) { return x.a - x.b; }},
    {"mul", [](RealInputs x) { return x.a * x.b; }},
    {"div", [](RealInputs x) { return x.a / x.b; }},
    {"fma", [](RealInputs x) { return std::fma(x.a, x.b, x.c); }},
    {"mad", [](RealInputs x) { return std::fma(x.a, x.b, x.c); }},
    {"min", [](RealInputs x) { return std::fmin(x.a, x.b); }},
    {"max", [](RealInputs x) { return std::fmax(x.a, x.b); }},
    {"copysign", [](RealInputs x) { return std::copysign(x.b, x.a); }},
    {"neg", [](RealInputs x) { return -x.a; }},
    {"abs", [](RealInputs x) { return std::abs(x.a); }},
    {"rcp", [](RealInputs x) { return 1 / x.a; }},
    {"sqrt", [](RealInputs x) { return std::sqrt(x.a); }},
    {"rsqrt", [](RealInputs x) { return 1 / std::sqrt(x.a); }},
    {"ex2", [](RealInputs x) { return std::exp2(x.a); }},
    {"lg2", [](RealInputs x) { return std::log2(x.a); }},
    {"sin", [](RealInputs x) { return std::sin(x.a); }},
    {"cos", [](RealInputs x) { return std::cos(x.a); }},
    {"tanh", [](RealInputs x) { return std::tanh(x.a); }},
});

// The first two operands as numbers of the instruction's type, and the later ones as they are.
struct IntegerInputs {
  Integer a, b;
  Bits raw_b, c, d;
  int bits;
  bool is_signed;

  [[nodiscard]] Integer Product() const {
    return static_cast<Integer>(static_cast<unsigned __int128>(a) * b);
  }
  [[nodiscard]] Bits Shift() const { return std::min<Bits>(LowBits(raw_b, 32), bits); }
  [[nodiscard]] Integer Joined() const { return b << 32 | a; }
};

Integer ExtractField(const IntegerInputs& x) {
  const int length = static_cast<int>(std::min<Bits>(x.c & 255, 64));
  if (length == 0) return 0;
  const auto field = static_cast<Bits>(x.a >> std::min<Bits>(x.raw_b & 255, 64));
  return ToInteger(field, {x.is_signed ? 's' : 'u', length});
}

Integer InsertField(const IntegerInputs& x) {
  const Bits start = std::min<Bits>(x.c & 255, 64);
  const Integer mask = static_cast<Bits>(Integer{LowBits(~Bits{0}, x.d & 255)} << start);
  return (x.b & ~mask) | (x.a << start & mask);
}

Integer PermuteBytes(const IntegerInputs& x) {
  Integer result = 0;
  for (int i = 0; i < 4; ++i) {
    const Bits choice = x.c >> 4 * i & 15;
    const Integer byte = x.Joined() >> 8 * (choice & 7) & 255;
    result |= (choice < 8 ? byte : byte / 128 * 255) << 8 * i;
  }
  return result;
}

Integer LookUpLogic(const IntegerInputs& x) {
  Integer result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((x.d >> row & 1) == 0) continue;
    result |= (row & 4 ? x.a : ~x.a) & (row & 2 ? x.b : ~x.b) & (row & 1 ? x.c : ~x.c);
  }
  return result;
}

Integer ReverseBits(const IntegerInputs& x) {
  Integer result = 0;
  for (int i = 0; i < x.bits; ++i) result = result << 1 | (x.a >> i & 1);
  return result;
}

int WidthOf(Integer a) {
  return static_cast<int>(std::bit_width(static_cast<Bits>(a < 0 ? ~a : a)));
}

struct IntegerOperation {
  std::string_view name;  // With every modifier but the type.
  Integer (*compute)(const IntegerInputs&);
};

using In = const IntegerInputs&;
constexpr auto kIntegerOperations = std::to_array<IntegerOperation>({
    {"add", [](In x) { return x.a + x.b; }},
    {"sub", [](In x) { return x.a - x.b; }},
    {"mul.lo", [](In x) { return x.Product(); }},
    {"mul.wide", [](In x) { return x.Product(); }},
    {"mul.hi", [](In x) { return x.Product() >> x.bits; }},
    {"mad.lo", [](In x) { return x.Product() + x.c; }},
    {"mad.wide", [](In x) { return x.Product() + x.c; }},
    {"mad.hi", [](In x) { return (x.Product() >> x.bits) + x.c; }},
    {"div", [](In x) { return x.b == 0 ? -1 : x.a / x.b; }},
    {"rem", [](In x) { return x.b == 0 ? -1 : x.a % x.b; }},
    {"min", [](In x) { return std::min(x.a, x.b); }},
    {"max", [](In x) { return std::max(x.a, x.b); }},
    {"neg", [](In x) { return -x.a; }},
    {"abs", [](In x) { return std::max(x.a, -x.a); }},
    {"and", [](In x) { return x.a & x.b; }},
    {"or", [](In x) { return x.a | x.b; }},
    {"xor", [](In x) { return x.a ^ x.b; }},
    {"not", [](In x) { return ~x.a; }},
    {"shl", [](In x) { return x.a << x.Shift(); }},
    {"shr", [](In x) { return x.a >> x.Shift(); }},
    {"shf.l.wrap", [](In x) { return x.Joined() << (x.c & 31) >> 32; }},
    {"shf.r.wrap", [](In x) { return x.Joined() >> (x.c & 31); }},
    {"popc", [](In x) -> Integer { return std::popcount(static_cast<Bits>(x.a)); }},
    {"clz", [](In x) -> Integer { return x.bits - WidthOf(x.a); }},
    {"bfind", [](In x) -> Integer { return WidthOf(x.a) - 1; }},
    {"bfind.shiftamt", [](In x) -> Integer { return x.a == 0 ? -1 : x.bits - WidthOf(x.a); }},
    {"bfe", ExtractField},
    {"bfi", InsertField},
    {"prmt", PermuteBytes},
    {"lop3", LookUpLogic},
    {"brev", ReverseBits},
});

Bits InputOf(const Thread& thread, const Instruction& in, std::size_t index) {
  return index < in.operands.size() ? thread.Get(in.operands[index]) : 0;
}

void ComputeReal(Thread& thread, const Instruction& in) {
  Bits result = 0;
  for (int shift = 0; shift < in.type.lanes * 16; shift += 16) {
    const auto input = [&](std::size_t i) {
      return ToReal(InputOf(thread, in, i) >> shift, in.type);
    };
    const double value = kRealOperations[in.variant].compute({input(1), input(2), input(3)});
    result |= FromReal(value, in.type) << shift;
  }
  thread.Set(in.operands[0], result);
}

// Registers keep stray high bits, which readers drop. Only predicates are kept clean.
void ComputeInteger(Thread& thread, const Instruction& in) {
  const Bits b = InputOf(thread, in, 2);
  const auto result = static_cast<Bits>(kIntegerOperations[in.variant].compute(
      {ToInteger(InputOf(thread, in, 1), in.type), ToInteger(b, in.type), b, InputOf(thread, in, 3),
       InputOf(thread, in, 4), in.type.bits, in.type.kind == 's'}));
  thread.Set(in.operands[0], in.type.kind == 'p' ? result & 1 : result);
}

// For each comparison, the outcomes that make it true: less 1, equal 2, greater 4, unordered 8.
constexpr auto kComparisons = std::to_array<std::pair<std::string_view, std::size_t>>({{"lt", 1},
                                                                                       {"eq", 2},
                                                                                       {"le", 3},
                                                                                       {"gt", 4},
                                                                                       {"ne", 5},
                                                                                       {"ge", 6},
                                                                                       {"num", 7},
                                                                                       {"nan", 8},
                                                                                       {"ltu", 9},
                                                                                       {"equ", 10},
                                                                                       {"leu", 11},
                                                                                       {"gtu", 12},
                                                                                       {"neu", 13},
                                                                                       {"geu", 14},
                                                                                       {"lo", 1},
                                                                                       {"ls", 3},
                                                                                       {"hi", 4},
                                                                                       {"hs", 6}});

void Compare(Thread& thread, const Instruction& in) {
  const Bits a = InputOf(thread, in, in.first_group);
  const Bits b = InputOf(thread, in, in.first_group + 1);
  const std::partial_ordering order = in.type.is_float()
                                          ? ToReal(a, in.type) <=> ToReal(b, in.type)
                                          : ToInteger(a, in.type) <=> ToInteger(b, in.type);
  const std::size_t outcome = order < 0 ? 1 : order == 0 ? 2 : order > 0 ? 4 : 8;
  const bool holds = (in.variant & outcome) != 0;
  const bool combines = in.operands.size() > in.first_group + 2;
  const bool other = combines && (thread.Get(in.operands.back()) & 1) != 0;
  for (std::size_t i = 0; i < in.first_group; ++i) {
    bool value = holds == (i == 0);
    if (combines)
      value = in.Has("and") ? value && other : in.Has("or") ? value || other : value != other;
    thread.Set(in.operands[i], value ? 1 : 0);
  }
}

constexpr std::array<std::string_view, 4> kRoundings = {"rni", "rzi", "rmi", "rpi"};

Bits Converted(Bits bits, const Instruction& in) {
  const Type to = in.type;
  const Integer most = LowBits(~Bits{0}, to.bits - (to.kind == 's' ? 1 : 0));
  const Integer least = to.kind == 's' ? -most - 1 : 0;
  if (!in.source_type.is_float()) {
    const Integer value = ToInteger(bits, in.source_type);
    if (to.is_float()) return FromReal(static_cast<double>(value), to);
    return ToInteger(in.words.size() > 3 ? std::clamp(value, least, most) : value, to);
  }
  double value = ToReal(bits, in.source_type);
  if (in.variant < kRoundings.size()) {
    value = std::array{std::nearbyint(value), std::trunc(value), std::floor(value),
                       std::ceil(value)}[in.variant];
  }
  if (to.is_float()) return FromReal(in.Has("sat") ? std::fmin(std::fmax(value, 0), 1) : value, to);
  if (std::isnan(value)) return 0;
  return std::clamp(static_cast<Integer>(std::clamp(value, -1e20, 1e20)), least, most);
}

void Convert(Thread& thread, const Instruction& in) {
  Bits result = 0;
  for (std::size_t i = 1; i < in.operands.size(); ++i) {
    result = result << 16 | Converted(thread.Get(in.operands[i]), in);
  }
  thread.Set(in.operands[0], result);
}

// The exponential's range reduction counts on this one rounding down.
void FuseRoundingDown(Thread& thread, const Instruction& in) {
  const auto input = [&](std::size_t i) { return ToReal(InputOf(thread, in, i), in.type); };
  const double exact = std::fma(input(1), input(2), input(3));
  const auto nearest = static_cast<float>(exact);
  thread.Set(in.operands[0],
             FromReal(nearest > exact ? std::nextafter(nearest, -INFINITY) : nearest, in.type));
}

template <typename Table, typename Projection>
bool Choose(Instruction& in, const Table& table, std::string_view name, Projection projection) {
  in.variant = std::ranges::find(table, name, projection) - table.begin();
  return in.variant < table.size();
}

}  // namespace

bool BindArithmetic(Instruction& instruction) {
  Instruction& in = instruction;
  if (in.type.kind == 0 || in.Has("relu") || in.Has("satfinite")) return false;
  if (in.words[0] == "cvt") {
    Choose(in, kRoundings, in.words[1], std::identity());
    in.execute = Convert;
    return in.words.size() > 2 && Type::Named(in.words[in.words.size() - 2]).kind != 0;
  }
  if (in.words[0] == "setp") {
    if (!Choose(in, kComparisons, in.words[1], [](auto& row) { return row.first; })) return false;
    in.variant = kComparisons[in.variant].second;
    in.execute = Compare;
    return in.type.lanes == 1;
  }
  if (in.type.is_float()) {
    const bool rounds_down = in.words[0] == "fma" && in.Has("rm") && in.type.bits == 32;
    in.execute = rounds_down ? FuseRoundingDown : ComputeReal;
    return !in.Has("sat") && Choose(in, kRealOperations, in.words[0], &RealOperation::name);
  }
  std::string name = in.words[0];
  for (std::size_t i = 1; i + 1 < in.words.size(); ++i) name += "." + in.words[i];
  in.execute = ComputeInteger;
  return in.type.lanes == 1 && Choose(in, kIntegerOperations, name, &IntegerOperation::name);
}

}  // namespace tunefleet::doubles
