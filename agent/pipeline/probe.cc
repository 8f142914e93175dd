#include "agent/pipeline/probe.h"

#include "core/wire/values.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr std::int64_t kProbeMark = 1;

}  // namespace

v1::Job ProbeJob(const Device& device) {
  v1::Job job;
  v1::Kernel& kernel = *job.mutable_kernel();
  const Language& language = LanguageOfBackend(device.backend);
  kernel.set_language(std::string(language.name));
  kernel.set_compiler(std::string(OtherCompilerOf(device.toolkit)));
  kernel.set_entry("probe");
  kernel.add_sources("probe");
  v1::SourceFile& file = *kernel.add_files();
  file.set_path("probe");
  // No cache may answer for the compiler.
  file.set_content("#define PROBE_" + RandomId() + std::string(language.portable_macros) +
                   "KERNEL probe(GLOBAL int* out) { *out = mark; }\n");
  if (!device.is_host()) {
    job.mutable_launch()->add_block("1");
    job.mutable_launch()->add_grid("1");
  }
  v1::Parameter& mark = *job.add_parameters();
  mark.set_name("mark");
  *mark.add_values() = ToProto(Value(kProbeMark));
  v1::Argument& out = *job.add_arguments();
  out.set_name("out");
  out.set_type("int32");
  out.set_size("1");
  out.set_access(v1::ACCESS_WRITE);
  job.mutable_measure()->set_samples(1);
  return job;
}

v1::Lease ProbeLease() {
  v1::Lease lease;
  lease.add_workloads();
  *lease.mutable_trial()->mutable_config()->mutable_values() =
      ToProto(Values{{"mark", kProbeMark}});
  return lease;
}

}  // namespace tunefleet::agent
