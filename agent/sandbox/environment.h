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

// Whether one of `patterns`, which spaces part, matches `name`.
[[nodiscard]] bool IsListed(const char* patterns, const std::string& name);

// True for the variables that jobs get by default, except those that describe the account.
[[nodiscard]] bool IsAboutSoftware(const std::string& name);

// Drops those that lead to the agent's home folder, for workers that cannot enter it.
void ForgetHome(Variables& variables);

// Drops those that describe the agent's account, for workers that have another.
void ForgetAccount(Variables& variables);

}  // namespace tunefleet::agent
