#include "client/formats/languages.h"

#include <array>
#include <utility>

#include "client/formats/scalars.h"

namespace tunefleet::formats {
namespace {

using LanguageSign = std::pair<std::string_view, std::string_view>;

constexpr auto kLanguageByExtension = std::to_array<LanguageSign>({
    {".cu", "cuda"},
    {".cuh", "cuda"},
    {".cl", "opencl"},
    {".opencl", "opencl"},
    {".ocl", "opencl"},
    {".c", "c"},
    {".cc", "c++"},
    {".cpp", "c++"},
    {".cxx", "c++"},
    {".c++", "c++"},
    {".f", "fortran"},
    {".for", "fortran"},
    {".f77", "fortran"},
    {".f90", "fortran"},
    {".f95", "fortran"},
    {".f03", "fortran"},
    {".f08", "fortran"},
});

constexpr auto kLanguageByKeyword = std::to_array<LanguageSign>(
    {{"__global__", "cuda"}, {"__kernel", "opencl"}, {"kernel void", "opencl"}});

}  // namespace

std::string_view LanguageOfPath(std::string_view path) {
  if (path.ends_with(".C")) return "c++";
  for (const auto& [extension, language] : kLanguageByExtension) {
    if (LowerCase(path).ends_with(extension)) return language;
  }
  return {};
}

std::string_view LanguageOfSource(std::string_view source) {
  for (const auto& [keyword, language] : kLanguageByKeyword) {
    if (source.find(keyword) != std::string_view::npos) return language;
  }
  return {};
}

}  // namespace tunefleet::formats
