#include "client/tunectl/job_warnings.h"

#include "client/tunectl/context.h"

namespace tunefleet::client {

void RemarkOnWarnings(const JobFile& file, std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) {
    Remark(file.Locate(BadInput("warning: " + warning.text, warning.field)).what());
  }
}

}  // namespace tunefleet::client
