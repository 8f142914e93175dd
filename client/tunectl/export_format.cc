#include "client/tunectl/export_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "client/formats/scalars.h"
#include "core/base/error.h"
#include "core/base/pattern.h"

namespace tunefleet::client {
namespace {

struct NamedFormat {
  const char* pattern;
  ExportFormat format;
  const char* extension;
};

constexpr auto kExportFormats = std::to_array<NamedFormat>({
    {"t4", ExportFormat::kT4, ".json"},
    {"kernel?tuner", ExportFormat::kKernelTuner, ".json"},
    {"csv", ExportFormat::kCsv, ".csv"},
    {"json", ExportFormat::kBests, ".json"},
    {"header", ExportFormat::kHeader, ".h"},
    {"vllm", ExportFormat::kVllm, ".json"},
});

constexpr std::array kHeaderExtensions = {".h", ".hh", ".hpp", ".hxx", ".cuh"};

// Programs would take a file of these for something that is never written here.
constexpr std::array kForeignExtensions = {
    ".tsv", ".xls",   ".xlsx", ".ods", ".yaml", ".yml", ".toml", ".xml", ".html",
    ".md",  ".pdf",   ".py",   ".npy", ".npz",  ".pkl", ".h5",   ".db",  ".parquet",
    ".zip", ".jsonl", ".xz",   ".bz2", ".zst",  ".tar", ".tgz"};

// In lower case, and ".h" for every header's.
std::string PlainExtension(const std::string& output) {
  std::filesystem::path path = formats::LowerCase(output);
  if (path.extension() == ".gz") path.replace_extension();
  const std::string extension = path.extension();
  return std::ranges::count(kHeaderExtensions, extension) > 0 ? ".h" : extension;
}

}  // namespace

std::optional<ExportFormat> ChooseExportFormat(const std::string& format,
                                               const std::string& output) {
  const std::string extension = PlainExtension(output);
  if (std::ranges::count(kForeignExtensions, extension) > 0) {
    throw BadInput(fmt::format(
        "--output {}: there is no export to {}; name a .csv, .json or .h file", output, extension));
  }
  const auto* implied = std::ranges::find(kExportFormats, extension, &NamedFormat::extension);
  if (format.empty()) {
    if (implied == kExportFormats.end() || extension == ".json") return std::nullopt;
    return implied->format;
  }
  const auto* named = std::ranges::find_if(kExportFormats, [&](const NamedFormat& each) {
    return MatchesPattern(each.pattern, format);
  });
  if (named == kExportFormats.end()) {
    throw BadInput(fmt::format(
        "--format \"{}\" is not one of json, header, vllm, t4, kernel-tuner, csv", format));
  }
  if (implied != kExportFormats.end() && extension != named->extension) {
    throw BadInput(fmt::format("--format {} does not go with --output {}; name a {} file", format,
                               output, named->extension));
  }
  return named->format;
}

}  // namespace tunefleet::client
