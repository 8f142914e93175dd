#include "client/starter/names.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>
#include <vector>

namespace tunefleet::starter {
namespace {

class NameWords {
 public:
  // blockDimX and BLOCK_DIM_X are both block, dim and x.
  explicit NameWords(std::string_view name) : words_(1) {
    unsigned char before = '_';
    for (const unsigned char c : name) {
      const bool starts_word = std::isupper(c) != 0 && std::islower(before) != 0;
      if ((std::isalpha(c) == 0 || starts_word) && !words_.back().empty()) words_.emplace_back();
      if (std::isalpha(c) != 0) words_.back() += static_cast<char>(std::tolower(c));
      before = c;
    }
  }

  // A word that ends in * is a prefix.
  [[nodiscard]] bool Has(std::initializer_list<std::string_view> wanted) const {
    return std::ranges::any_of(words_, [&](const std::string& word) {
      return std::ranges::any_of(wanted, [&](std::string_view one) {
        return one.ends_with('*') ? word.starts_with(one.substr(0, one.size() - 1)) : word == one;
      });
    });
  }

 private:
  std::vector<std::string> words_;
};

std::optional<std::int64_t> SettingOf(const NameWords& words) {
  if (words.Has({"radius", "halo", "border", "ghost", "order"})) return 2;
  if (words.Has({"filter*", "kernel", "ksize", "taps", "window", "mask", "stencil"})) return 5;
  if (words.Has({"iter*", "niter*", "maxiter*", "steps", "nsteps", "repeat*", "reps", "rounds",
                 "passes", "batch*", "channels"})) {
    return 4;
  }
  if (words.Has({"bins", "nbins", "buckets", "classes"})) return 256;
  if (words.Has({"offset", "seed", "mode", "start", "begin", "first", "shift"})) return 0;
  if (words.Has({"inc", "incx", "incy"})) return 1;
  return std::nullopt;
}

}  // namespace

NameKind KindOfName(std::string_view name) {
  const NameWords words(name);
  if (words.Has({"use", "enable*", "with", "pad", "padding", "prefetch"})) return NameKind::kFlag;
  if (words.Has({"threads"}) && words.Has({"block", "group", "cta"})) return NameKind::kBlock;
  if (words.Has({"unroll*", "per", "wpt*", "ept", "ipt", "coarse*", "ilp", "vt", "tm", "tn"})) {
    return NameKind::kFactor;
  }
  if (words.Has({"vec", "vector", "vecsize", "vw", "vwm", "vwn", "simd"})) return NameKind::kWidth;
  if (words.Has({"block", "blocksize", "blockdim", "blk", "bs", "bsize", "bx", "by", "wg", "wgs",
                 "wgsize", "workgroup", "group", "local", "lws", "threads", "nthreads", "tpb"})) {
    return NameKind::kBlock;
  }
  if (words.Has({"tile*", "ts", "tsm", "tsn", "tsk", "chunk*", "bm", "bn", "bk", "strip"})) {
    return NameKind::kTile;
  }
  if (SettingOf(words)) return NameKind::kSetting;
  if (words.Has({"n",      "m",     "k",    "w",      "h",     "nx",    "ny",
                 "nz",     "size",  "len",  "length", "count", "num",   "width",
                 "height", "depth", "rows", "cols",   "nrows", "ncols", "columns",
                 "dim",    "lda",   "ldb",  "ldc",    "pitch", "numel"})) {
    return NameKind::kSize;
  }
  return NameKind::kOther;
}

bool IsWidthName(std::string_view name) {
  return KindOfName(name) == NameKind::kWidth || NameWords(name).Has({"width"});
}

std::optional<std::size_t> AxisOfName(std::string_view name) {
  const NameWords words(name);
  if (words.Has({"x", "bx", "nx", "w", "width", "cols", "ncols", "columns"})) return 0;
  if (words.Has({"y", "by", "ny", "h", "height", "rows", "nrows"})) return 1;
  if (words.Has({"z", "nz", "depth"})) return 2;
  return std::nullopt;
}

std::int64_t UsualSetting(std::string_view name) { return SettingOf(NameWords(name)).value_or(1); }

}  // namespace tunefleet::starter
