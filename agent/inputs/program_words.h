#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// The words of a program's commands and files that may lead to a file of the node's. Each is kept
// once, and all together up to a limit.
class ProgramWords {
 public:
  // Both must outlive this.
  ProgramWords(const std::map<std::string, std::string>& jobs_variables,
               const NodeVariables& nodes_variables)
      : jobs_variables_(jobs_variables), nodes_variables_(nodes_variables) {}

  // Takes paths and options, after expanding $NAME, $(NAME), ${NAME} and $ENV{NAME}.
  void Take(std::string_view text);
  // Takes names too.
  void TakeScript(std::string_view text);
  // An argument may be a path with a space in it, or a whole script. Returns all its words.
  std::vector<std::string> TakeArgument(const std::string& argument);
  // Takes a path or an option as it is.
  void TakeWhole(const std::string& word);

  // In order. An option and its operand are one: "-I /opt/include".
  [[nodiscard]] const std::vector<std::string>& paths_and_options() const { return ordered_; }
  // Those that may be a program's or a package's.
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  // The node's variables that were expanded to one absolute path.
  [[nodiscard]] const std::set<std::string>& node_folder_variables() const { return variables_; }

 private:
  [[nodiscard]] std::optional<std::string> ValueOf(const std::string& name);
  [[nodiscard]] std::string Expand(std::string_view text);
  void TakeWords(std::string_view text, bool with_names);

  const std::map<std::string, std::string>& jobs_variables_;
  const NodeVariables& nodes_variables_;
  std::string open_option_;  // The last word, if the next is its operand.
  std::set<std::string> seen_;
  std::vector<std::string> ordered_;
  std::set<std::string> names_;
  std::set<std::string> variables_;
};

}  // namespace tunefleet::agent
