#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

struct KeyedTree {
  std::shared_ptr<const FileTree> files;
  std::string key;
};

enum class TreeContents : std::uint8_t { kVerbatim, kNormalized };

// Throws Error about `field` unless the files can be written to one folder and stay inside it.
[[nodiscard]] KeyedTree ReadTree(const google::protobuf::RepeatedPtrField<v1::SourceFile>& files,
                                 TreeContents contents, const std::string& field);

// Throws Error if the job's files together are past a limit.
void CheckSourceSize(const v1::Job& job);

}  // namespace tunefleet
