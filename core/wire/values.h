#pragma once

#include <google/protobuf/map.h>

#include <string>

#include "core/base/value.h"
#include "tunefleet/v1/value.pb.h"

namespace tunefleet {

using ValueMap = google::protobuf::Map<std::string, v1::Value>;

// These throw Error for a value that is unset, not finite, or holds NUL.
[[nodiscard]] Value FromProto(const v1::Value& value);
[[nodiscard]] Values FromProto(const ValueMap& values);

[[nodiscard]] v1::Value ToProto(const Value& value);
[[nodiscard]] ValueMap ToProto(const Values& values);

}  // namespace tunefleet
