#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/lib/online_search.h"
#include "client/lib/query.h"

namespace tunefleet::library {

struct StepperOptions {
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;
  OnlineSettings settings;
  std::string section;
  // Both are set in the preemptive mode. They return false if they fail.
  std::function<bool()> save;
  std::function<bool()> restore;
};

// An OnlineSearch as a program's loop drives it: include/tunefleet/online_tuner.h explains the
// calls. Failures throw Error. Not thread-safe.
class Stepper {
 public:
  Stepper(StepperOptions options, Query query);

  [[nodiscard]] const Values& BeginStep();
  void AddSection(const std::string& name, double time_ms);
  [[nodiscard]] bool EndStep(double time_ms);
  void FailStep();

  [[nodiscard]] const OnlineSearch& search() const { return search_; }
  [[nodiscard]] std::string Summary() const;
  void Report() const;

 private:
  [[nodiscard]] bool IsRehearsal() const { return options_.save && !search_.is_over(); }
  void RequireStep() const;
  void Restore();

  StepperOptions options_;
  Query query_;
  OnlineSearch search_;
  SectionTimes sections_ms_;
  bool in_step_ = false;
  bool is_saved_ = false;
  bool is_state_lost_ = false;
};

}  // namespace tunefleet::library
