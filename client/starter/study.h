#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/starter/behavior.h"
#include "client/starter/names.h"
#include "client/starter/preprocessor.h"

namespace tunefleet::starter {

// A number that the kernel names and that the job gives, or could give.
struct Knob {
  enum class Origin : std::uint8_t {
    kUndefined,  // A macro that the source lacks.
    kDefault,    // One that it has under #ifndef.
    kFixed,      // One that it has, whatever the job says.
    kTemplate,
    kArgument,
    kInvented,  // The source does not name it.
  };
  enum class Role : std::uint8_t {
    kParameter,
    kSize,     // Of the problem. All have the same value.
    kSetting,  // Any other part of the problem.
    kNone,
  };

  [[nodiscard]] bool is_compiled_in() const { return origin < Origin::kArgument; }

  std::string name;  // In the job.
  Origin origin = Origin::kUndefined;
  NameKind kind = NameKind::kOther;
  std::optional<std::int64_t> given = {};  // In the source.
  int line = 0;
  Role role = Role::kNone;
  std::int64_t value = 1;                 // The baseline's, or the workload's.
  std::vector<std::int64_t> values = {};  // A parameter's.
  std::string purpose = {};               // "threads in a block"
};

// All that was found out about one kernel of a source. Its parts refer to each other.
class Study {
 public:
  // `entry` may be empty. Throws Error if there is no such kernel.
  Study(std::string_view text, PreprocessorSetup setup, const std::string& entry);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  [[nodiscard]] bool is_host() const { return language != "cuda" && language != "opencl"; }
  [[nodiscard]] Numbers Baseline() const;  // Every knob's value.
  [[nodiscard]] const Knob* FindKnob(const std::string& name) const;
  [[nodiscard]] bool NamesAny(const Polynomial& value, Knob::Role role) const;

  // Under a name like `name` that is free.
  Knob& Invent(std::string name, Knob::Role role, std::int64_t value);

  std::string language;
  Preprocessed source;
  Outline outline;
  TypeTable types;
  Function kernel;
  std::vector<std::string> other_entries;
  std::set<std::string> reached;
  std::vector<std::string> type_names;  // Those that the job has to give.
  std::vector<std::string> options;
  std::vector<Knob> knobs;
  Behavior behavior;

 private:
  void Read(std::string_view text, const PreprocessorSetup& setup, const std::string& entry);
  void FindTypeNames();
  void FindTemplateKnobs();
  void FindMacroKnobs(const std::vector<std::string>& undefined);
  void FindArgumentKnobs();
  void AddKnob(Knob knob);
  void Settle(Knob& knob) const;
};

// What a job calls a value that the source calls `name`, which may be a reserved word.
[[nodiscard]] std::string NameInJob(const std::string& name);

// Whether a template parameter is presumably of an enum, which takes a number only by a cast.
[[nodiscard]] bool IsEnumeration(const Variable& parameter);

}  // namespace tunefleet::starter
