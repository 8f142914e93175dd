#include "client/lib/query.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet::library {

Values Query::FullWorkload() const {
  Values all = specialize;
  all.insert(workload.begin(), workload.end());
  RequireSoundValues(all, "workload value");
  return all;
}

void RequireSoundValues(const Values& values, const char* what) {
  for (const auto& [name, value] : values) {
    const auto* text = std::get_if<std::string>(&value);
    const auto* real = std::get_if<double>(&value);
    if (!IsCleanText(name) || (text != nullptr && !IsCleanText(*text))) {
      throw BadInput(fmt::format("{} \"{}\" is not UTF-8", what, CleanText(name, 100)));
    }
    if (real != nullptr && !std::isfinite(*real)) {
      throw BadInput(fmt::format("{} \"{}\" is not finite", what, name));
    }
  }
}

}  // namespace tunefleet::library
