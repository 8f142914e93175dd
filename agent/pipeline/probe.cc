#include "agent/pipeline/probe.h"

#include <google/protobuf/text_format.h>

#include "platform/system/host.h"

namespace tunefleet::agent {

v1::Job ProbeJob(const Device& device) {
  v1::Job job;
  google::protobuf::TextFormat::ParseFromString(R"(
      kernel {entry: "probe" sources: "probe" files {path: "probe"}}
      launch {block: "1" grid: "1"}
      parameters {name: "mark" values {int_value: 1}}
      arguments {name: "out" type: "int32" size: "1" access: ACCESS_WRITE}
      measure {samples: 1})",
                                                &job);
  v1::Kernel& kernel = *job.mutable_kernel();
  const Language& language = LanguageOfBackend(device.backend);
  kernel.set_language(std::string(language.name));
  const std::string_view compiler = OtherCompilerOf(device.toolkit);
  if (!LanguageNamed(compiler).is_jit) kernel.set_compiler(std::string(compiler));
  // No cache may answer for the compiler.
  kernel.mutable_files(0)->set_content("#define PROBE_" + RandomId() +
                                       std::string(language.portable_macros) +
                                       "KERNEL probe(GLOBAL int* out) { *out = mark; }\n");
  if (device.is_host()) job.clear_launch();
  return job;
}

v1::Lease ProbeLease() {
  v1::Lease lease;
  lease.add_workloads();
  (*lease.mutable_trial()->mutable_config()->mutable_values())["mark"].set_int_value(1);
  return lease;
}

}  // namespace tunefleet::agent
