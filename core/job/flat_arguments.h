#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// One of a job's arguments, or a field of one at any depth. It refers to the job.
struct FlatArgument {
  [[nodiscard]] bool IsCalled(std::string_view text) const {
    return text == name || text == short_name;
  }

  // `key` is the argument's key to blame, if any.
  [[noreturn]] void Refuse(std::string_view cause, std::string_view key) const;

  const v1::Argument* given = nullptr;
  std::string name;          // "params.x" for a field.
  std::string short_name{};  // "x" if nothing else is called so; otherwise `name`.
  std::string field;         // "arguments[0].fields[1]"
  std::optional<std::size_t> parent{};
  std::vector<std::size_t> fields{};
};

// The job's arguments in their order, then all fields, each after its struct. Positions are those
// in ResolvedConfig::arguments. Throws Error only past a limit.
[[nodiscard]] std::vector<FlatArgument> FlattenArguments(const v1::Job& job);

// The position of the one that `name` names, seen from inside the struct at `scope`, if any. Throws
// Error about `field` if there is none.
[[nodiscard]] std::size_t FindArgument(const std::vector<FlatArgument>& arguments,
                                       const std::string& name, const std::string& field,
                                       std::optional<std::size_t> scope = std::nullopt);

// `position`, and its fields at any depth.
[[nodiscard]] std::vector<std::size_t> PartsOf(const std::vector<FlatArgument>& arguments,
                                               std::size_t position);

// What an argument's keys make it. One of a checked job is exactly one of these.
[[nodiscard]] bool IsBuffer(const v1::Argument& argument);
[[nodiscard]] bool HasValue(const v1::Argument& argument);  // Numbers, or a null pointer.
[[nodiscard]] bool IsStruct(const v1::Argument& argument);  // An empty one has only an `align`.

}  // namespace tunefleet
