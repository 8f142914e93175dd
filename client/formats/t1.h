#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/formats/field.h"
#include "client/formats/job_file.h"
#include "client/formats/job_folder.h"

// T1 tuning problems, as Kernel Tuner and KTT write them (docs/t1.md). All throw Error.
namespace tunefleet::formats {

[[nodiscard]] bool IsT1(const Field& root);

// Makes `file.job` of it, but for the data files that it names. A key that nothing asks for ends up
// in `file.warnings`, so a reader looks up only what it honours or reports.
void ReadT1(const Field& root, const JobFolder& folder, client::JobFileMode mode,
            client::JobFile& file);

// The rest is shared by the readers of its parts.

struct T1Reading {
  // "PATH: TEXT", on the line of `field`.
  void Warn(const Field& field, std::string_view text) const;

  // Kernel Tuner's dialect if there is one, and else KTT's.
  [[nodiscard]] std::optional<Field> problem_size() const { return kernel.Find("ProblemSize"); }
  // HIP has the same conventions.
  [[nodiscard]] bool is_cuda() const {
    return job.kernel().language() == "cuda" || job.kernel().language() == "hip";
  }
  [[nodiscard]] bool HasParameter(std::string_view name) const;

  Field root;
  Field kernel;  // KernelSpecification.
  client::JobFile& file;
  v1::Job& job;
};

// The parameters and constraints, which both dialects write alike.
void ReadT1Space(const Field& root, v1::Job& job);

// Each of these needs the space and those above it.
void ReadT1Kernel(const T1Reading& t1, const JobFolder& folder);  // With its launch.
void ReadT1Arguments(const T1Reading& t1);                        // With their references.
void ReadT1Baseline(const T1Reading& t1);
void ReadT1Search(const T1Reading& t1);

}  // namespace tunefleet::formats
