#pragma once

#include <map>
#include <string>
#include <vector>

namespace tunefleet::agent {

using Variables = std::map<std::string, std::string>;

[[nodiscard]] Variables OwnVariables();

// Those of the agent's variables that jobs get: what drivers, compilers, module systems, MPI and
// Slurm need, and what `also` names. An item of `also` is a name, a pattern with * and ?, or
// NAME=VALUE. What looks like a secret passes only by its exact name or by "*" alone, and
// Tunefleet's own credentials never do. Throws kInvalidArgument if `also` names one of those.
[[nodiscard]] Variables ChooseVariables(const Variables& agents,
                                        const std::vector<std::string>& also);

// Drops those that describe the agent's account, for workers that have another.
void ForgetAccount(Variables& variables);

}  // namespace tunefleet::agent
