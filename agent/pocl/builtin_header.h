#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/device/device.h"

namespace tunefleet::agent {

// Clang's opencl-c.h. PoCL 3 parses its 17,000 declarations for every program, which takes most of
// clBuildProgram's time. A program that starts with an excerpt of it, and is built with
// kSkipOption, gets the same code without that.
class BuiltinHeader {
 public:
  static constexpr std::string_view kSkipOption = "-D_OPENCL_H_";  // The header's own guard.

  // That of the PoCL in this process. Nothing for other toolkits, or if it cannot be found.
  [[nodiscard]] static std::optional<BuiltinHeader> Of(const Device& device);

  explicit BuiltinHeader(std::string_view text);

  // The header, less the functions that `texts` have no way to name. All overloads of a name go or
  // stay together, so a call means what it always does, or fails to compile.
  [[nodiscard]] std::string ExcerptFor(std::span<const std::string_view> texts) const;

 private:
  // A directive or a declaration.
  struct Piece {
    std::string text;
    std::string function{};  // The one that it declares, if any.
  };

  std::vector<Piece> pieces_;
};

}  // namespace tunefleet::agent
