#pragma once

#include <filesystem>
#include <string_view>

namespace tunefleet::agent {

// What `tunectl check` runs. It compiles the baseline of each specialization, and the reference, of
// the serialized v1::Job in `job_file`, and compares the arguments with the kernels' signatures.
// CUDA needs no GPU; `architecture` ("sm_90") is by default that of the first one, if there is one.
//
// Prints one JSON object, and returns the exit status:
//
//   0 or 1  {"ok", "compilations": [{"of": "kernel|reference", "device", "toolkit", "workload",
//            "config", "status", "message", "warnings", "signature_checked", "unchecked",
//            "metrics"}]}
//   1 or 2  {"ok": false, "error", "field"}, with 2 for bad input
[[nodiscard]] int CheckJob(const std::filesystem::path& job_file, std::string_view architecture);

}  // namespace tunefleet::agent
