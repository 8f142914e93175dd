#include "client/starter/names.h"

#include <array>
#include <cctype>

#include "client/starter/tokens.h"

namespace tunefleet::starter {
namespace {

struct NameRule {
  std::string_view words;
  Meaning meaning;
};

// The first that has one of a name's words applies.
constexpr auto kNameRules = std::to_array<NameRule>({
    {"debug* verbose profil* trace", {Meaning::kDebug, 0}},
    {"use enable* with pad padding prefetch", {Meaning::kFlag, 0}},
    {"unroll* per wpt* ept ipt coarse* ilp vt tm tn cluster stages", {Meaning::kFactor, 1}},
    {"vec vector vecsize vw vwm vwn simd", {Meaning::kWidth, 1}},
    {"block blocksize blockdim blk bs bsize bx by wg wgs wgsize workgroup group local lws threads "
     "nthreads tpb",
     {Meaning::kBlock, 16}},
    {"tile* ts tsm tsn tsk chunk* bm bn bk strip", {Meaning::kTile, 16}},
    {"radius halo border ghost order", {Meaning::kSetting, 2}},
    {"filter* kernel ksize taps window mask stencil", {Meaning::kSetting, 5}},
    {"iter* niter* numiter* maxiter* steps nsteps repeat* reps rounds passes batch* channels",
     {Meaning::kSetting, 4}},
    {"bins nbins buckets classes", {Meaning::kSetting, 256}},
    {"offset* seed mode start begin first shift", {Meaning::kSetting, 0}},
    {"inc incx incy", {Meaning::kSetting, 1}},
    {"n m k w h nx ny nz size len length count num width height depth rows cols nrows ncols "
     "columns dim lda ldb ldc pitch numel",
     {Meaning::kSize, 4096}},
    {"i idx index* int", {Meaning::kIndex, 1}},
    {"layout shape stride traits policy params config op functor fn func mma",
     {Meaning::kClass, 1}},
});

constexpr std::array<std::string_view, 3> kAxisWords = {
    "x bx nx w width cols ncols columns", "y by ny h height rows nrows", "z nz depth"};

}  // namespace

Meaning MeaningOf(std::string_view name) {
  Tokens words(1);  // Both blockDimX and BLOCK_DIM_X give block, dim and x.
  const auto is_lower = [&](std::size_t at) { return at < name.size() && name[at] >= 'a'; };
  for (std::size_t i = 0; i < name.size(); ++i) {
    const unsigned char c = name[i];
    const bool starts_word = std::isupper(c) != 0 && (is_lower(i - 1) || is_lower(i + 1));
    if (starts_word || std::isalpha(c) == 0) words.emplace_back();
    if (std::isalpha(c) != 0) words.back() += static_cast<char>(std::tolower(c));
  }
  Meaning meaning;
  for (const NameRule& rule : kNameRules) {
    if (meaning.kind == Meaning::kOther && Mentions(words, rule.words)) meaning = rule.meaning;
  }
  const bool is_block = Mentions(words, "threads") && Mentions(words, "block group cta");
  if (is_block) meaning.kind = Meaning::kBlock;
  for (std::size_t axis = 0; axis < kAxisWords.size(); ++axis) {
    if (!meaning.axis && Mentions(words, kAxisWords[axis])) meaning.axis = axis;
  }
  return meaning;
}

}  // namespace tunefleet::starter
