#include "agent/runner/job_files.h"

#include <map>
#include <set>

#include "core/identity/record_digest.h"
#include "platform/system/file.h"

namespace tunefleet::agent {

std::string CodeDigest(const v1::Job& job) {
  RecordDigest digest;
  digest.Add("kernel", job.kernel().SerializeAsString());
  digest.Add("reference", job.verify().reference().kernel().SerializeAsString());
  for (const auto& [name, value] :
       std::map<std::string, std::string>(job.environment().begin(), job.environment().end())) {
    digest.Add("variable", name);
    digest.Add("value", value);
  }
  for (const v1::Definition& definition : job.let()) {
    digest.Add("let", definition.SerializeAsString());
  }
  std::set<std::string> texts = {""};  // As numbers give.
  for (const auto* parameters : {&job.parameters(), &job.specialize()}) {
    for (const v1::Parameter& parameter : *parameters) {
      for (const v1::Value& value : parameter.values()) texts.insert(value.string_value());
    }
  }
  for (const v1::Workload& workload : job.workloads()) {
    for (const auto& [name, value] : workload.values()) texts.insert(value.string_value());
  }
  digest.AddEach("text", texts);
  return digest.FinishHex();
}

void AdmitToJob(const StagedJob& job, bool runs_opencl, WorkerOptions& options) {
  Isolation& isolation = options.confinement.isolation;
  isolation.readable.push_back(job.root);
  isolation.writable.push_back(job.outputs_folder);
  for (const auto& [digest, blob] : job.blobs) isolation.readable.push_back(blob);
  options.confinement.environment->erase("CUDA_CACHE_PATH");
  if (!runs_opencl) {
    options.pocl_cache.clear();
    return;
  }
  // Two levels down, like PoCL's own entries, so that it is trimmed as one of them.
  options.pocl_cache = options.pocl_cache / "jobs" / job.code_digest;
  MakePrivateFolder(options.pocl_cache);
  isolation.writable.push_back(options.pocl_cache);
  options.confinement.environment->emplace("CUDA_CACHE_PATH", options.pocl_cache / "cuda");
}

}  // namespace tunefleet::agent
