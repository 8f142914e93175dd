#include "agent/pipeline/probe.h"

#include "core/wire/values.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr std::int64_t kProbeMark = 1;

std::string ProbeSource(const std::string& language) {
  if (language == "cuda") return R"(extern "C" __global__ void probe(int* out) { *out = mark; })";
  if (language == "opencl") return "kernel void probe(global int* out) { *out = mark; }";
  if (language == "c") return "void probe(int* out) { *out = mark; }";
  if (language == "c++") return R"(extern "C" void probe(int* out) { *out = mark; })";
  return "subroutine probe(out) bind(c)\ninteger :: out(1)\nout(1) = mark\nend subroutine";
}

}  // namespace

v1::Job ProbeJob(const Device& device) {
  v1::Job job;
  v1::Kernel& kernel = *job.mutable_kernel();
  kernel.set_language(device.languages.front());
  kernel.set_entry("probe");
  kernel.add_sources("probe");
  v1::SourceFile& file = *kernel.add_files();
  file.set_path("probe");
  // No cache may answer for the compiler.
  file.set_content("#define PROBE_" + RandomId() + "\n" + ProbeSource(kernel.language()) + "\n");
  if (device.backend != "host") {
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
