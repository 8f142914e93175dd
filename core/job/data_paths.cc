#include "core/job/data_paths.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/identity/placeholders.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/job/problem.h"

namespace tunefleet {
namespace {

class DataPathList {
 public:
  explicit DataPathList(const v1::Job& job) : problem_(job) {}

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::vector<DataPath> Take() && { return std::move(paths_); }

  void Add(const std::string& pattern, const std::string& field) {
    problem_.RequireTemplate(pattern, field);
    const std::set<std::string> names = NamesReadBy(pattern);
    std::vector<Values> cases = WorkloadCases(names);
    bool depends_on_config = false;
    for (const Parameter& parameter : problem_.parameters()) {
      if (!names.contains(parameter.name)) continue;
      depends_on_config = true;
      job_checks::RequireAtMost(cases.size() * parameter.values.size(), kMaxDataFiles, "data files",
                                field);
      std::vector<Values> wider;
      for (const Values& values : cases) {
        for (const Value& value : parameter.values)
          wider.emplace_back(values)[parameter.name] = value;
      }
      cases = std::move(wider);
    }
    for (const Values& values : cases) {
      try {
        Insert(
            {Bindings(problem_.let(), {}, values, {}).Expand(pattern), field, depends_on_config});
      } catch (const Error&) {
        // A `let` value may fail for a config that a constraint excludes.
        if (!depends_on_config) throw;
      }
    }
    job_checks::RequireAtMost(paths_.size(), kMaxDataFiles, "data files", field);
  }

 private:
  // Directly, or through `let`.
  [[nodiscard]] std::set<std::string> NamesReadBy(const std::string& pattern) const {
    std::set<std::string> names;
    for (const std::string& name : PlaceholderNames(pattern)) {
      if (!problem_.IsValue(name)) continue;
      const Formula formula(Expression(name), problem_.let());
      names.insert(formula.names().begin(), formula.names().end());
    }
    return names;
  }

  // The workloads, cut down to `names`, each once.
  [[nodiscard]] std::vector<Values> WorkloadCases(const std::set<std::string>& names) const {
    std::set<Values> cases;
    for (const WorkloadGroup& group : problem_.groups()) {
      for (Values workload : group.workloads) {
        std::erase_if(workload, [&](const auto& entry) { return !names.contains(entry.first); });
        cases.insert(std::move(workload));
      }
    }
    return {cases.begin(), cases.end()};
  }

  void Insert(DataPath path) {
    const auto [entry, is_new] = positions_.emplace(path.path, paths_.size());
    if (is_new) {
      paths_.push_back(std::move(path));
    } else if (!path.depends_on_config) {
      paths_[entry->second].depends_on_config = false;
    }
  }

  Problem problem_;
  std::vector<DataPath> paths_;
  std::map<std::string, std::size_t> positions_;
};

bool HasDataFile(const FlatArgument& argument) { return !argument.given->file().empty(); }

void AddArgumentPaths(const auto& is_wanted, DataPathList& list) {
  for (const FlatArgument& argument : list.problem().arguments()) {
    if (!HasDataFile(argument) || !is_wanted(argument)) continue;
    list.Add(argument.given->file(), argument.field + ".file");
  }
}

}  // namespace

std::vector<DataPath> DataPathsOf(const v1::Job& job) {
  const auto& expected = job.verify().expected();
  if (expected.empty() && std::ranges::none_of(FlattenArguments(job), HasDataFile)) return {};
  DataPathList list(job);
  AddArgumentPaths(HasDataFile, list);
  for (const auto& [name, path] :
       std::map<std::string, std::string>(expected.begin(), expected.end())) {
    list.Add(path, "verify.expected." + name);
  }
  return std::move(list).Take();
}

std::vector<DataPath> DataPathsOfSpace(const v1::Job& job) {
  if (std::ranges::none_of(FlattenArguments(job), HasDataFile)) return {};
  DataPathList list(job);
  const auto is_read = [&](const FlatArgument& argument) {
    return std::ranges::any_of(list.problem().constraints(), [&](const Formula& constraint) {
      return std::ranges::binary_search(constraint.names(), argument.short_name);
    });
  };
  AddArgumentPaths(is_read, list);
  return std::move(list).Take();
}

}  // namespace tunefleet
