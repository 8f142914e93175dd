#include "client/lib/compilation.h"

#include <fmt/core.h>

#include <memory>

#include "core/base/error.h"
#include "core/identity/placeholders.h"
#include "core/identity/source_text.h"
#include "core/job/passing.h"
#include "core/language/language.h"

namespace tunefleet::library {
namespace {

LetList LetOf(const v1::Usage& usage) {
  return std::make_shared<const std::vector<NamedExpression>>(ParseDefinitions(usage.let(), "let"));
}

}  // namespace

Compilation::Compilation(const v1::Usage& usage, const Values& config, const Values& workload,
                         const Values& limits) {
  const Bindings bindings(LetOf(usage), config, workload, limits);
  std::vector<PassedName> names;
  for (const auto* axes : {&usage.specialize(), &usage.parameters()}) {
    for (const v1::Parameter& axis : *axes) {
      const std::string& name = axis.name();
      if (name.empty() || WordLength(name) != name.size() || (name[0] >= '0' && name[0] <= '9')) {
        throw BadInput(fmt::format("\"{}\" cannot be the name of a macro", name));
      }
      names.push_back({.name = name, .passing = axis.passing()});
    }
  }
  definitions_ = DefinitionLines(names, usage.language(), bindings);
  options_ = bindings.ExpandEach(usage.options());
  for (const PassedName& passed : names) {
    if (passed.passing != v1::PASSING_MACRO && passed.passing != v1::PASSING_CONSTEXPR) continue;
    flags_.push_back(
        fmt::format("-D{}={}", passed.name, bindings.FindText(passed.name).value_or("")));
  }
  if (LanguageNamed(usage.language()).unrolls_by_constants) unroll_values_ = config;
}

Compilation Compilation::OfMacros(const Values& values) {
  v1::Usage usage;
  for (const auto& [name, value] : values) {
    v1::Parameter& parameter = *usage.add_parameters();
    parameter.set_name(name);
    parameter.set_passing(v1::PASSING_MACRO);
  }
  return {usage, values, {}, {}};
}

std::string Compilation::Apply(std::string_view source) const {
  std::vector<PassedName> names;
  for (const auto& [name, value] : unroll_values_) names.push_back({.name = name});
  const Bindings bindings(LetOf({}), unroll_values_, {}, {});
  return definitions_ + "#line 1\n" + DropUnrollPragmas(NormalizeText(source), names, bindings);
}

}  // namespace tunefleet::library
