#include "core/job/unresolved_fields.h"

#include <google/protobuf/unknown_field_set.h>

#include <map>
#include <set>
#include <vector>

#include "core/identity/sha256.h"
#include "core/wire/encoding.h"

namespace tunefleet {
namespace {

using FieldsByMessage = std::map<std::string, std::set<std::string>>;

// They choose which trials are made and how those are ranked. The config and the workload of a
// trial are in its key, and so is whether the metrics need sensors.
const FieldsByMessage& FieldsThatDoNotCount() {
  static const auto& fields = *new FieldsByMessage{
      {"Job",
       {"name", "constraints", "baseline", "workloads", "winner", "weights", "metrics", "objective",
        "profile", "search", "targets", "tune_on_miss", "at_most", "second_objective", "require"}},
      {"Parameter", {"values"}}};
  return fields;
}

// Those that setup_key.cc has records for. Listing a field here lets jobs share trials although
// they spell it differently, or differ elsewhere in what does not touch that trial.
const FieldsByMessage& ResolvedFields() {
  static const auto& fields = *new FieldsByMessage{
      {"Job",
       {"kernel", "command", "parameters", "specialize", "let", "launch", "arguments", "steps",
        "data", "verify", "measure", "environment"}},
      {"Kernel",
       {"sources", "files", "entry", "language", "options", "include_dirs", "headers", "compiler",
        "libraries"}},
      {"SourceFile", {"path", "content", "executable"}},
      {"Command", {"files", "build", "run", "result", "toolkit", "outputs"}},
      {"CommandLine", {"arguments"}},
      {"CommandResult", {"format", "file", "benchmark", "time", "unit"}},
      {"CommandOutput", {"file", "type", "compare", "rtol", "atol"}},
      {"Parameter", {"name", "passing"}},
      {"Definition", {"name", "expression"}},
      {"Launch", {"block", "threads", "grid", "shared_bytes"}},
      {"Step", {"entry", "launch", "arguments"}},
      {"Argument",
       {"name", "type", "size", "file", "value", "access", "fill_random", "fill_expression",
        "symbol", "memory", "compare", "rtol", "atol", "shape", "same_as", "offset", "not_passed"}},
      {"RandomFill", {"low", "high", "sorted", "seed"}},
      {"DataFile", {"path", "digest", "size_bytes", "offset_bytes", "type", "shape"}},
      {"Verify", {"disabled", "reference", "expected", "rtol", "atol"}},
      {"Reference", {"kernel", "launch", "arguments"}},
      {"Measure",
       {"cache", "timeout", "compile_timeout", "timer", "stop", "precision", "samples", "max_time",
        "racing"}},
      {"Duration", {"seconds", "nanos"}}};
  return fields;
}

bool IsAmong(const FieldsByMessage& fields, const google::protobuf::FieldDescriptor& field) {
  const auto of_message = fields.find(std::string(field.containing_type()->name()));
  return of_message != fields.end() && of_message->second.contains(std::string(field.name()));
}

// Clears the fields that do not count. True if one of the others has no record.
bool KeepWhatCounts(google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> set;
  reflection.ListFields(message, &set);
  bool has_unresolved = !reflection.GetUnknownFields(message).empty();
  for (const google::protobuf::FieldDescriptor* field : set) {
    if (IsAmong(FieldsThatDoNotCount(), *field)) {
      reflection.ClearField(&message, field);
      continue;
    }
    has_unresolved |= !IsAmong(ResolvedFields(), *field);
    if (field->message_type() == nullptr || field->is_map()) continue;
    if (!field->is_repeated()) {
      has_unresolved |= KeepWhatCounts(*reflection.MutableMessage(&message, field));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      has_unresolved |= KeepWhatCounts(*reflection.MutableRepeatedMessage(&message, field, i));
    }
  }
  return has_unresolved;
}

}  // namespace

std::string KeyOfUnresolvedFields(const v1::Job& job) {
  v1::Job counting = job;
  if (!KeepWhatCounts(counting)) return {};
  return Sha256Hex(CanonicalBytes(counting));
}

}  // namespace tunefleet
