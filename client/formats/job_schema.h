#pragma once

#include <string_view>

namespace tunefleet::formats {

// The job file's JSON Schema: docs/job.schema.json, compiled in.
[[nodiscard]] std::string_view JobSchema();

}  // namespace tunefleet::formats
