#include "client/formats/job_schema.h"

namespace tunefleet::formats {

std::string_view JobSchema() {
  return
#include "job_schema.inc"
      ;
}

}  // namespace tunefleet::formats
