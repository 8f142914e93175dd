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

// What `spelling` stands for, if it names a value or has placeholders.
[[nodiscard]] std::string ExpandTypeName(const std::string& spelling, const Bindings& bindings);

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

  // Nothing for a raw file. Throws Error about `field` if there is no such file.
  [[nodiscard]] std::optional<ElementType> TypeOf(const std::string& path,
                                                  const std::string& field) const;

  // Both throw Error about `field` if there is no such file, or if it is of another type.

  // An output's right elements. Floats of any precision will do, as NumPy computes in float64.
  [[nodiscard]] FileContents OpenExpected(const std::string& path, ElementType type,
                                          const std::string& field) const;

  // The file of an argument that has one. `field` is the argument's. Where its type is a value,
  // one file of floats serves every precision; a type that is written out must be the file's.
  [[nodiscard]] Opened Open(const v1::Argument& argument, const Bindings& bindings,
                            const std::string& field) const;

 private:
  [[nodiscard]] Opened OpenAs(const std::string& path, std::optional<ElementType> type,
                              bool rounds_floats, const std::string& field) const;

  std::map<std::string_view, const v1::DataFile*> by_path_;
};

}  // namespace tunefleet
