#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/job/bindings.h"
#include "core/job/element_type.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// Throws Error about `field`, with the nearest of `known` or what to write for a vector type.
[[noreturn]] void RefuseUnknownType(const std::string& name, std::span<const std::string> known,
                                    const std::string& field);

// The element type that `spelling` names, directly or through a value. Throws Error about `field`.
[[nodiscard]] ElementType ResolveType(const std::string& spelling, const Bindings& bindings,
                                      const std::string& field);

// A job's data files. It refers to the job.
class DataFiles {
 public:
  struct Opened {
    ElementType type;
    FileContents contents;
    std::vector<std::uint64_t> shape;  // Fastest extent first.
  };

  explicit DataFiles(const v1::Job& job);  // Throws Error.

  // The file that `path` names, read as elements of `type`, or else of its own type. Throws Error
  // about `field` if there is none, or if it is of another type.
  [[nodiscard]] Opened Open(const std::string& path, std::optional<ElementType> type,
                            const std::string& field) const;

  // The file of an argument that has one. `field` is the argument's.
  [[nodiscard]] Opened Open(const v1::Argument& argument, const Bindings& bindings,
                            const std::string& field) const;

 private:
  std::map<std::string_view, const v1::DataFile*> by_path_;
};

}  // namespace tunefleet
