#include "agent/command/output_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "agent/command/text_comparison.h"
#include "agent/verify/failure.h"
#include "agent/verify/right_output.h"
#include "core/job/npy.h"
#include "core/job/tolerance.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMaxArrayFileBytes = std::size_t{2} << 30;
constexpr std::size_t kMaxTextFileBytes = std::size_t{32} << 20;

std::string_view CharsOf(const Contents& contents) {
  return {reinterpret_cast<const char*>(contents.bytes().data()), contents.bytes().size()};
}

std::size_t CountOf(const OutputFile& file) {
  return file.elements.bytes().size() / BytesOf(file.type);
}

// It is copied, since a later run may write to the same file.
Contents CopyOfFile(const std::filesystem::path& path, std::size_t offset, std::size_t size,
                    const std::string& name) {
  return Contents::Written(size, name, [&](std::span<std::byte> into) {
    std::ifstream stream(path, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(offset));
    stream.read(reinterpret_cast<char*>(into.data()), std::ssize(into));
    if (!stream) throw WrongResult(name + " cannot be read");
  });
}

// `extents` are those of an array in Fortran's order, slowest first.
Contents InRowMajorOrder(const OutputFile& file, const std::vector<std::int64_t>& extents,
                         const std::string& name) {
  const std::size_t step = BytesOf(file.type);
  return Contents::Written(file.elements.bytes().size(), name, [&](std::span<std::byte> into) {
    for (std::size_t to = 0; to < CountOf(file); ++to) {
      std::size_t from = 0;
      std::size_t rest = to;
      for (const std::int64_t extent : extents) {
        from = from * extent + rest % extent;
        rest /= extent;
      }
      std::memcpy(&into[to * step], &file.elements.bytes()[from * step], step);
    }
  });
}

OutputFile ReadNpyFile(const ResolvedOutput& output, const std::filesystem::path& path,
                       std::size_t size) {
  const Contents start = CopyOfFile(path, 0, std::min(size, kMaxNpyHeaderBytes), output.file);
  NpyHeader header;
  try {
    header = ParseNpyHeader(CharsOf(start), static_cast<std::int64_t>(size));
  } catch (const Error& error) {
    throw WrongResult(fmt::format("{} {}", output.file, error.what()));
  }
  const ElementType type = output.type.value_or(header.type);
  if (type != header.type && !IsSavedByBits(type, header.type)) {
    throw WrongResult(fmt::format("{} holds {}, but its type is {}", output.file,
                                  NameOf(header.type), NameOf(type)));
  }
  OutputFile file{
      .type = type,
      .elements = CopyOfFile(path, header.offset_bytes, size - header.offset_bytes, output.file),
      .shape = header.shape};
  if (header.is_column_major) {
    file.elements = InRowMajorOrder(file, header.shape, output.file);
    std::ranges::reverse(file.shape);
  }
  // An extent of 1 does not move an element.
  std::erase(file.shape, 1);
  return file;
}

void RequireAlike(const ResolvedOutput& output, const OutputFile& got, const OutputFile& right,
                  const std::string& source) {
  const auto refuse = [&](const auto& ours, std::string_view noun, const auto& theirs) {
    throw WrongResult(
        fmt::format("{} has {} {}, but {} has {}", output.file, ours, noun, source, theirs),
        Failure::Trait::kDisagrees);
  };
  const auto is_real = [](ElementType type) { return !IsInteger(type) && !IsComplex(type); };
  // Only the job can allow another precision, or else a config could widen its own tolerance.
  const bool may_round =
      (output.type || output.expected) && is_real(got.type) && is_real(right.type);
  if (got.type != right.type && !may_round)
    refuse(NameOf(got.type), "elements", NameOf(right.type));
  if (output.compare == v1::COMPARE_SUM && CountOf(got) > 0) return;
  if (CountOf(got) != CountOf(right)) refuse(CountOf(got), "elements", CountOf(right));
  if (output.compare == v1::COMPARE_ELEMENTS && !right.shape.empty() && got.shape != right.shape) {
    refuse(fmt::format("{}", fmt::join(got.shape, " x ")), "elements",
           fmt::format("{}", fmt::join(right.shape, " x ")));
  }
}

// As CheckOutputFile, for elements of one type.
BlindSpot CheckAsBuffer(const std::string& name, ElementType type, v1::Compare compare,
                        const Tolerance& tolerance, const Contents& got, const Contents& right,
                        const std::string& source) {
  ResolvedArgument buffer;
  buffer.name = name;
  buffer.type = type;
  buffer.count = got.bytes().size() / BytesOf(type);
  buffer.access = v1::ACCESS_WRITE;
  buffer.contents = FileContents{};  // A file holds no poison.
  buffer.compare = compare;
  buffer.tolerance = tolerance;
  const RightOutput output(buffer, tolerance, source, right);
  Overwritten overwritten;
  output.Check(buffer, ChunkedData::Of(got), 0, overwritten);
  if (overwritten.count > 0) throw WrongResult(overwritten.message, Failure::Trait::kDisagrees);
  return output.blind_spot();
}

Contents StoredAs(ElementType type, const std::vector<double>& numbers, const std::string& name) {
  return Contents::Written(numbers.size() * BytesOf(type), name, [&](std::span<std::byte> into) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      StoreFloat(type, numbers[i], &into[i * BytesOf(type)]);
    }
  });
}

bool FitsFloat32(double number) {
  return number == 0 || !std::isfinite(number) || std::isnormal(static_cast<float>(number));
}

// The slack is for sums that cancel, and follows a buffer's typical element. But a text's numbers
// may be of several kinds, so huge ones lend more than numbers near 1 would only as far as they
// differ.
Tolerance WithSlackFor(const NumberSeries& series, double typical, Tolerance tolerance) {
  constexpr double kSlackOverNoise = 16;
  if (tolerance.given || typical <= 1) return tolerance;
  const double slack = std::max(tolerance.rms_tol, kSlackOverNoise * series.noise);
  tolerance.rms_tol = std::min(tolerance.rms_tol, slack / typical);
  return tolerance;
}

// A text does not say in what precision its numbers were computed, so they get float32's tolerance.
BlindSpot CheckText(const ResolvedOutput& output, const v1::Verify& verify, const OutputFile& got,
                    const OutputFile& right, const std::string& source) {
  const Tolerance tolerance =
      ResolveTolerance(ElementType::kFloat32, output.rtol, output.atol, verify);
  const std::vector<NumberSeries> all_series =
      CompareWords(CharsOf(got.elements), CharsOf(right.elements),
                   {.file = output.file,
                    .source = source,
                    .sorts_lines = output.compare == v1::COMPARE_SORTED,
                    .integers_are_exact = !output.rtol && !output.atol,
                    .excuses_last_digit = !tolerance.given});
  const auto is_nan = [](double number) { return std::isnan(number); };
  std::vector<BlindSpot> blind_spots;
  for (const NumberSeries& series : all_series) {
    if (std::ranges::all_of(series.got, is_nan) && std::ranges::all_of(series.right, is_nan)) {
      blind_spots.push_back({series.name + " is NaN"});
      continue;
    }
    const ElementType type = std::ranges::all_of(series.right, FitsFloat32) && !tolerance.given
                                 ? ElementType::kFloat32
                                 : ElementType::kFloat64;
    const Contents theirs = StoredAs(type, series.right, series.name);
    const double typical = OutputStats::Of(type, theirs.bytes(), {}, {}).typical;
    blind_spots.push_back(CheckAsBuffer(series.name, type, v1::COMPARE_ELEMENTS,
                                        WithSlackFor(series, typical, tolerance),
                                        StoredAs(type, series.got, series.name), theirs, source));
  }
  return CommonBlindSpot(blind_spots);
}

}  // namespace

OutputFile ReadOutputFile(const ResolvedOutput& output, const std::filesystem::path& path) {
  const bool is_text = output.format == ResolvedOutput::Format::kText;
  const std::size_t size = std::filesystem::file_size(path);
  if (const std::size_t limit = is_text ? kMaxTextFileBytes : kMaxArrayFileBytes; size > limit) {
    throw WrongResult(fmt::format("{} is larger than the limit of {} MiB for {}", output.file,
                                  limit >> 20, is_text ? "a text" : "an array"));
  }
  if (output.format == ResolvedOutput::Format::kNpy) return ReadNpyFile(output, path, size);
  OutputFile file{.type = output.type.value_or(ElementType::kUint8),
                  .elements = CopyOfFile(path, 0, size, output.file)};
  if (size % BytesOf(file.type) != 0) {
    throw WrongResult(fmt::format("{} has {} bytes, which is no whole number of {} elements",
                                  output.file, size, NameOf(file.type)));
  }
  if (is_text && CharsOf(file.elements).find('\0') != std::string_view::npos) {
    throw WrongResult(output.file +
                      " is no text; give it a `type` in command.outputs, such as float32, or uint8 "
                      "to compare its bytes");
  }
  return file;
}

OutputFile OpenExpectedFile(const ResolvedOutput& output, const BlobPaths& blobs) {
  FileContents file = output.expected.value();
  const ElementType type = std::exchange(file.stored_type, std::nullopt).value();
  return {.type = type, .elements = Contents::Of(file, type, blobs)};
}

BlindSpot CheckOutputFile(const ResolvedOutput& output, const v1::Verify& verify,
                          const OutputFile& got, const OutputFile& right,
                          const std::string& source) {
  const auto is_empty = [&](const OutputFile& file) {
    const bool is_text = output.format == ResolvedOutput::Format::kText;
    return CharsOf(file.elements).find_first_not_of(is_text ? " \t\r\n" : "") ==
           std::string_view::npos;
  };
  if (is_empty(got) && is_empty(right)) return {output.file + " is empty"};
  if (output.format == ResolvedOutput::Format::kText) {
    return CheckText(output, verify, got, right, source);
  }
  RequireAlike(output, got, right, source);
  const ElementType coarser = std::ranges::max(
      got.type, right.type, {}, [](ElementType type) { return DefaultTolerance(type).rtol; });
  const Contents ours = got.elements.Converted(got.type, coarser, output.file);
  return CheckAsBuffer(output.file, coarser, output.compare,
                       ResolveTolerance(coarser, output.rtol, output.atol, verify), ours,
                       right.elements.Converted(right.type, coarser, output.file), source);
}

}  // namespace tunefleet::agent
