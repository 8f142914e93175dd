#pragma once

#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <string>

#include "core/wire/values.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet::server {

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) throw std::logic_error(text);
  return message;
}

// A host job whose parameter x counts from 0, with `more` fields in protobuf's text format.
inline v1::Job JobOfSize(std::int64_t size, const std::string& more = "") {
  auto job = Parse<v1::Job>(R"(
      kernel { sources: "k.c" files { path: "k.c" content: "void k(int* y) {}" }
               entry: "k" language: "c" }
      arguments { name: "y" type: "int32" size: "1" access: ACCESS_WRITE }
      parameters { name: "x" })" +
                            more);
  for (std::int64_t x = 0; x < size; ++x)
    *job.mutable_parameters(0)->add_values() = ToProto(Value(x));
  return job;
}

// As a field for JobOfSize.
inline std::string WorkloadN(std::int64_t n) {
  return R"(workloads { values { key: "n" value { int_value: )" + std::to_string(n) + " } } } ";
}

}  // namespace tunefleet::server
