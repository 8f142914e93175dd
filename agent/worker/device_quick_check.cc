#include "agent/worker/device_quick_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "agent/compilers/compiler.h"

namespace tunefleet::agent {
namespace {

// Up to here a copy takes about as long as a launch, and needs no compilation.
constexpr std::size_t kCopiedBytes = std::size_t{256} << 10;

constexpr std::size_t kQuickCheckThreads = 256;
constexpr std::size_t kMostQuickCheckBlocks = 2048;
constexpr std::size_t kStretchStep = 16384;
constexpr const char* kQuickCheckEntry = "tunefleet_quick_check";

// In portable macros. Each block takes `stretch` bytes, and gives its doubts and its shares as in
// quick_check.cc. A `fill` of 0 or more stands for each byte of `right`.
constexpr const char* kQuickCheckSource = R"(
#define U64 unsigned LONG
#ifdef __OPENCL_VERSION__
#define LINKAGE
#else
#define LINKAGE extern "C"
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double __longlong_as_double
#define as_ulong __double_as_longlong
#endif

#ifdef FORMAT_float64
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define NUMBER double
#define BITS U64
#define LOAD(bits) as_double(bits)
#define BINADE(x) as_double(as_ulong(x) & 0x7ff0000000000000)
#else
#define NUMBER float
#define BINADE(x) as_float(as_uint(x) & 0x7f800000u)
#endif
#ifdef FORMAT_float32
#define BITS unsigned
#define LOAD(bits) as_float(bits)
#endif
#ifdef FORMAT_bfloat16
#define BITS unsigned short
#define LOAD(bits) as_float((unsigned)(bits) << 16)
#endif
#ifdef FORMAT_float16
#define BITS unsigned short
#define AS_NORMAL(bits) as_float((((bits) & 0x7fffu) << 13) + (112u << 23))
#define SIZE(x) ((x) >= 65536.0f ? as_float(0x7f800000u) : fmin(x, 2 * (x) - 0.00006103515625f))
#define LOAD(bits) as_float(as_uint(SIZE(AS_NORMAL(bits))) | ((bits) & 0x8000u) << 16)
#endif

LINKAGE KERNEL tunefleet_quick_check(
    GLOBAL const unsigned char* got, GLOBAL const unsigned char* right, GLOBAL float* verdict,
    U64 offset, U64 bytes, U64 stretch, int fill, NUMBER slack, NUMBER rtol, NUMBER cap,
    NUMBER rounding) {
  const unsigned thread = THREAD(x, 0), block = BLOCK(x, 0);
  const U64 begin = block * stretch;
  const U64 size = bytes - begin < stretch ? bytes - begin : stretch;
  got += offset + begin;
  right += begin;
  float doubts = 0, shares = 0;
#ifdef BITS
  for (U64 i = thread; i < size / sizeof(BITS); i += THREADS) {
    const BITS our_bits = ((GLOBAL const BITS*)got)[i], their_bits = ((GLOBAL const BITS*)right)[i];
    if (our_bits == their_bits) continue;
    const NUMBER theirs = LOAD(their_bits), error = fabs(LOAD(our_bits) - theirs);
    const NUMBER tolerated = slack + rtol * fabs(theirs);
    if (!(error < fmin(tolerated, fmax(cap, rounding * BINADE(theirs))))) doubts = 1;
    if (error < tolerated) shares += (float)(error / tolerated);
  }
#else
  const U64 words = fill < 0 && offset % 4 == 0 ? size / 4 : 0;
  for (U64 i = thread; i < words; i += THREADS) {
    if (((GLOBAL const unsigned*)got)[i] != ((GLOBAL const unsigned*)right)[i]) doubts = 1;
  }
  for (U64 i = 4 * words + thread; i < size; i += THREADS) {
    if (got[i] != (fill < 0 ? right[i] : fill)) doubts = 1;
  }
#endif
  LOCAL float sums[2 * THREADS];
  sums[2 * thread] = doubts;
  sums[2 * thread + 1] = shares;
  BARRIER;
  if (thread < 2) {
    float sum = 0;
    for (int i = 0; i < THREADS; ++i) sum += sums[2 * i + thread];
    verdict[2 * block + thread] = sum;
  }
}
)";

template <typename Number>
Argument ScalarOf(NumberType::Kind kind, Number number) {
  const auto bytes = std::as_bytes(std::span(&number, 1));
  return {.type = {kind, sizeof number}, .value = {bytes.begin(), bytes.end()}};
}

Argument PointerTo(Buffer& buffer) {
  return {.kind = Argument::Kind::kBuffer, .buffer = &buffer, .bytes = buffer.size()};
}

}  // namespace

bool DeviceQuickCheck::Suits(const Range& got) const {
  return device_.kind == DeviceKind::kGpu && got.bytes > kCopiedBytes;
}

std::optional<QuickVerdict> DeviceQuickCheck::Compare(ElementType type, const Range& got,
                                                      const Contents& right, const Bound& bound) {
  Buffer* const copy = Suits(got) ? CopyOf(right) : nullptr;
  return copy == nullptr ? std::nullopt : Run(type, got, *copy, std::nullopt, bound);
}

bool DeviceQuickCheck::Equals(const Range& got, const Contents& right) {
  const std::optional<QuickVerdict> verdict = Compare(ElementType::kUint8, got, right, {});
  return verdict && verdict->clear;
}

bool DeviceQuickCheck::IsFilledWith(const Range& got, std::byte value) {
  if (!Suits(got)) return false;
  const std::optional<QuickVerdict> verdict = Run(ElementType::kUint8, got, got.buffer, value, {});
  return verdict && verdict->clear;
}

Buffer* DeviceQuickCheck::CopyOf(const Contents& contents) {
  std::erase_if(copies_, [](const auto& copy) { return copy.second.owner.expired(); });
  const auto [copy, is_new] = copies_.try_emplace(contents.bytes().data());
  if (is_new) {
    copy->second = {contents.owner(), spare_.Allocate(contents.bytes().size())};
    if (Buffer* const buffer = copy->second.buffer.get()) buffer->Write(0, contents.bytes());
  }
  return copy->second.buffer.get();
}

Program* DeviceQuickCheck::ProgramFor(ElementType part) {
  const auto [program, is_new] = programs_.try_emplace(part);
  if (is_new) {
    const Language& language = LanguageOfBackend(device_.backend);
    const std::string source =
        fmt::format("#define FORMAT_{}\n#define THREADS {}{}{}", NameOf(part), kQuickCheckThreads,
                    language.portable_macros, kQuickCheckSource);
    const Compilation built = OpenCompiler(device_)->Compile(
        {.language = std::string(language.name), .source = source, .entries = {kQuickCheckEntry}});
    if (built.ok) program->second = context_.Load(built.artifact);
  }
  return program->second.get();
}

std::optional<QuickVerdict> DeviceQuickCheck::Run(ElementType type, const Range& got, Buffer& right,
                                                  std::optional<std::byte> fill,
                                                  const Bound& bound) try {
  using Kind = NumberType::Kind;
  using Verdict = std::array<float, 2>;
  const ElementType part =
      IsInteger(type) || IsTinyFloat(type) ? ElementType::kUint8 : PartTypeOf(type);
  if (verdict_.get() == nullptr)
    verdict_ = spare_.Allocate(kMostQuickCheckBlocks * sizeof(Verdict));
  Program* const program = ProgramFor(part);
  if (program == nullptr || verdict_.get() == nullptr) return std::nullopt;

  const std::uint64_t stretch =
      (got.bytes / kMostQuickCheckBlocks / kStretchStep + 1) * kStretchStep;
  std::vector<Verdict> verdicts((got.bytes + stretch - 1) / stretch);
  Step step{.entry = kQuickCheckEntry,
            .geometry = {.grid = {verdicts.size(), 1, 1}, .block = {kQuickCheckThreads, 1, 1}},
            .arguments = {PointerTo(got.buffer), PointerTo(right), PointerTo(*verdict_.get()),
                          ScalarOf<std::uint64_t>(Kind::kUnsigned, got.offset),
                          ScalarOf<std::uint64_t>(Kind::kUnsigned, got.bytes),
                          ScalarOf(Kind::kUnsigned, stretch),
                          ScalarOf(Kind::kSigned, fill ? std::to_integer<int>(*fill) : -1)}};
  const PartBound of_parts(type, bound);
  for (const double number : {of_parts.slack, of_parts.rtol, of_parts.cap, of_parts.rounding}) {
    step.arguments.push_back(part == ElementType::kFloat64
                                 ? ScalarOf(Kind::kFloat, number)
                                 : ScalarOf(Kind::kFloat, static_cast<float>(number)));
  }
  (void)program->Prepare({&step, 1})->Run({});
  verdict_.get()->Read(0, std::as_writable_bytes(std::span(verdicts)));

  QuickVerdict all;
  for (const auto& [doubts, shares] : verdicts) all += {.clear = doubts == 0, .shares = shares};
  return all;
} catch (const DeviceError& error) {
  const bool lacks_room = dynamic_cast<const NoRoom*>(&error) != nullptr;
  if (error.kind() != DeviceError::Kind::kRefused && !lacks_room) throw;
  return std::nullopt;
}

}  // namespace tunefleet::agent
