#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/starter/outline.h"
#include "core/job/element_type.h"

namespace tunefleet::starter {

// A type of the source, as elements of one that a job has.
struct SourceType {
  ElementType element = ElementType::kFloat32;
  int lanes = 1;               // Of a vector or a struct.
  std::string chosen_by = {};  // The macro that made it this type, if one did.
  std::string name = {};       // The `specialize` value that holds `element`, if one does.
  int stars = 0;               // Those that a typedef hides.
  Tokens written_lanes = {};   // An expression, where an attribute makes it a vector.
  bool is_const = false;
  bool is_opaque = false;  // A struct of several types, as bytes.
};

class TypeTable {
 public:
  TypeTable(const Outline& outline, bool is_opencl) : outline_(outline), is_opencl_(is_opencl) {}

  // Makes `name` a type that the job chooses.
  void Specialize(const std::string& name, ElementType element) { specialized_[name] = element; }

  // Nothing for one that it does not know.
  [[nodiscard]] std::optional<SourceType> Find(TokenSpan type) const { return Find(type, 0); }

 private:
  [[nodiscard]] std::optional<SourceType> Find(TokenSpan type, int depth) const;
  [[nodiscard]] std::optional<SourceType> FindNamed(const std::string& name, int depth) const;
  [[nodiscard]] std::optional<SourceType> FindStruct(const std::vector<Variable>& fields,
                                                     int depth) const;

  const Outline& outline_;
  bool is_opencl_;
  std::map<std::string, ElementType> specialized_;
};

}  // namespace tunefleet::starter
