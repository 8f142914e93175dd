#include "agent/compilers/ptxas_report.h"

#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

// 12 for "used 1 barriers, 12 bytes smem" and " bytes smem"; 0 if the unit is not there.
std::int64_t AmountOf(std::string_view line, std::string_view unit) {
  const std::size_t end = line.find(unit);
  if (end == std::string_view::npos || end == 0) return 0;
  return LeadingNumber(line.substr(line.find_last_not_of("0123456789", end - 1) + 1));
}

}  // namespace

std::string TakePtxasReport(std::string_view log, std::span<KernelInfo> kernels) {
  std::string rest;
  std::string_view entry;     // The kernel being assembled,
  std::string_view function;  // and the function being described: it, or one that it calls.
  for (const std::string_view line : SplitLines(log)) {
    const bool is_frame = Mentions(line, " bytes stack frame, ");
    if (!line.starts_with("ptxas info") && !is_frame) {
      rest.append(line).append("\n");
      continue;
    }
    if (const auto name = TextAfter(line, "Compiling entry function '"); !name.empty()) {
      entry = name.substr(0, name.find('\''));
    }
    if (const auto name = TextAfter(line, "Function properties for "); !name.empty()) {
      function = Trimmed(name);
    }
    for (KernelInfo& kernel : kernels) {
      if (is_frame && kernel.symbol == function) {
        kernel.spill_bytes =
            AmountOf(line, " bytes spill stores") + AmountOf(line, " bytes spill loads");
      }
      if (Mentions(line, ": Used ") && kernel.symbol == entry) {
        kernel.registers = AmountOf(line, " registers");
        kernel.shared_bytes = AmountOf(line, " bytes smem");
      }
    }
  }
  return std::string(Trimmed(rest));
}

}  // namespace tunefleet::agent
