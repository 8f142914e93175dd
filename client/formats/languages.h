#pragma once

#include <string_view>

// A kernel's language, as a job names it. Both give nothing if they cannot tell.
namespace tunefleet::formats {

[[nodiscard]] std::string_view LanguageOfPath(std::string_view path);      // By the extension.
[[nodiscard]] std::string_view LanguageOfSource(std::string_view source);  // CUDA or OpenCL.

}  // namespace tunefleet::formats
