#include "agent/compilers/host/fortran_procedures.h"

#include <fmt/core.h>

#include <cctype>
#include <vector>

#include "agent/inputs/lines.h"
#include "core/base/error.h"

namespace tunefleet::agent {
namespace {

struct FortranProcedure {
  std::string name;              // In lower case.
  std::string symbol;            // "name_", "__module_MOD_name" or the binding label.
  std::string_view declaration;  // "void name (real(kind=4)[0:D.1] * restrict y, ...)".

  [[nodiscard]] std::string QualifiedName() const {
    const std::size_t end = symbol.find("_MOD_");
    return end == std::string::npos ? name : symbol.substr(2, end - 2) + "::" + name;
  }
};

// Each starts with ";; Function name (symbol, ...", and is declared on the line before its "{".
std::vector<FortranProcedure> ProceduresIn(std::string_view dump) {
  std::vector<FortranProcedure> procedures;
  std::string_view previous;
  for (const std::string_view line : SplitLines(dump)) {
    if (line.starts_with(";; Function ")) {
      const std::string_view name = TextAfter(line, ";; Function ");
      std::string_view symbol = TextAfter(line, " (");
      if (symbol.starts_with('*')) symbol.remove_prefix(1);
      procedures.push_back({std::string(name.substr(0, name.find(' '))),
                            std::string(symbol.substr(0, symbol.find(','))),
                            {}});
    } else if (line == "{" && !procedures.empty() && procedures.back().declaration.empty()) {
      procedures.back().declaration = previous;
    }
    previous = line;
  }
  // The compiler's own: OpenMP's outlined regions, and what derived types need.
  std::erase_if(procedures, [](const FortranProcedure& procedure) {
    return Mentions(procedure.name, ".") || procedure.name.starts_with('_');
  });
  return procedures;
}

KernelParameter FortranParameter(std::string_view text) {
  using Kind = KernelParameter::Kind;
  if (text.starts_with("const ")) text = TextAfter(text, " ");
  const std::string_view type = text.substr(0, text.find_first_of(" ["));
  const auto bytes = static_cast<std::size_t>(LeadingNumber(TextAfter(type, "=")));
  std::optional<NumberType> number;
  if (type.starts_with("integer")) number = {NumberType::Kind::kSigned, bytes};
  if (type.starts_with("real") || type.starts_with("complex")) {
    number = {NumberType::Kind::kFloat, bytes};
  }
  if (Mentions(text, "*")) return {.kind = Kind::kPointer, .number = number};
  KernelParameter parameter{.bytes = bytes, .type_name = std::string(type)};
  if (type.starts_with("complex")) parameter.bytes *= 2;
  if (Mentions(text, "&")) {
    parameter.kind = Kind::kReference;
    parameter.number = number;
  } else if (type.starts_with("integer") || type.starts_with("logical")) {
    parameter.kind = Kind::kInteger;
  } else if (type.starts_with("real") || type.starts_with("complex")) {
    parameter.kind = Kind::kFloat;
    parameter.number = number;
  }
  return parameter;
}

KernelInfo DescribeProcedure(const FortranProcedure& procedure, const std::string& entry) {
  KernelInfo kernel{.entry = entry, .symbol = procedure.symbol};
  kernel.result =
      FortranParameter(procedure.declaration.substr(0, procedure.declaration.find(' ')));
  kernel.parameters.emplace();
  std::string_view rest = TextAfter(procedure.declaration, procedure.name + " (");
  for (rest = rest.substr(0, rest.rfind(')')); !rest.empty(); rest = TextAfter(rest, ", ")) {
    const std::string_view text = rest.substr(0, rest.find(", "));
    if (Mentions(text, "struct array") || Mentions(text, "struct CFI_cdesc")) {
      throw BadInput(fmt::format(
          "argument {} of \"{}\" has an assumed shape, but gets only an address: declare it with "
          "its size, as x(n), or as x(*)",
          kernel.parameters->size() + 1, entry));
    }
    kernel.parameters->push_back(FortranParameter(text));
  }
  return kernel;
}

}  // namespace

KernelInfo FindFortranProcedure(std::string_view dump, const std::string& entry) {
  std::string lower = entry;
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string bare = lower.substr(lower.rfind(':') + 1);

  const std::vector<FortranProcedure> procedures = ProceduresIn(dump);
  std::vector<const FortranProcedure*> matches;
  std::string known;
  for (const FortranProcedure& procedure : procedures) {
    const std::string qualified = procedure.QualifiedName();
    if (procedure.symbol == entry || qualified == lower) return DescribeProcedure(procedure, entry);
    // A binding label hides the procedure's module.
    if (procedure.name == lower || qualified == bare) matches.push_back(&procedure);
    known += (known.empty() ? "" : ", ") + qualified;
  }
  if (matches.size() == 1) return DescribeProcedure(*matches.front(), entry);
  throw BadInput(fmt::format("\"{}\" names {} public procedure; the source has: {}", entry,
                             matches.empty() ? "no" : "more than one",
                             known.empty() ? "none" : known));
}

}  // namespace tunefleet::agent
