// Any bytes as an expression give a value or an Error, and splitting it keeps its truth.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "core/base/text.h"
#include "core/expr/expression.h"

namespace tunefleet {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

void FuzzExpression(std::string_view text) {
  Scope scope(Values{{"n", 12}, {"x", 2.5}, {"s", "µs"}, {"device.max_threads", 1024}});
  scope.SetList("v", {4, true, "a"});
  scope.SetLength("rows", 7);
  try {
    const Expression expression(text);
    const bool holds = expression.Holds(scope);
    Require(holds == std::ranges::all_of(expression.Conjuncts(), [&](const Expression& part) {
              return part.Holds(scope);
            }));
    for (const Value& value : expression.EvaluateList(scope)) {
      if (const auto* string = std::get_if<std::string>(&value)) Require(IsCleanText(*string));
    }
  } catch (const Error& error) {
    Require(IsCleanText(error.what()));
  }
}

}  // namespace
}  // namespace tunefleet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunefleet::FuzzExpression(std::string(data, data + size));
  return 0;
}
