#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/store/database.h"
#include "tunefleet/v1/best.pb.h"

// Series: one owner's jobs of one name, profile and problem, of which the newest sets the rules.
namespace tunefleet::server {

// No job joins or leaves a series of the kernel until this transaction ends.
void LockKernel(Transaction& tx, const std::string& kernel_hash);

// Gives each job of the kernel that has no series one, in the order of their submission, and their
// bests with them; likewise for the other kernels of their names. The owner is the submitter's
// token, or without tokens the user on any host.
void EnrolJobs(Transaction& tx, const std::string& kernel_hash);

[[nodiscard]] v1::Series ReadSeriesOfJob(Transaction& tx, std::int64_t job_id);

// A kernel's, in the order of their first bests, and then those that have had none.
[[nodiscard]] std::vector<v1::Series> ReadSeries(Transaction& tx, const std::string& kernel_hash);

// One for each of `kernel_hashes`.
[[nodiscard]] std::vector<v1::KernelRules> ReadKernelRules(
    Transaction& tx, const std::vector<std::string>& kernel_hashes);

// Whether a config that passes the first job's check would pass the other's, as far as can be told.
[[nodiscard]] bool ChecksAsStrictly(Transaction& tx, std::int64_t job_id, std::int64_t other_id);

// Whether `name` had a best of the kernel's code before anybody else.
[[nodiscard]] bool IsFirstOwner(Transaction& tx, const std::string& kernel_hash,
                                const std::string& name);

// These, and the kernels that differ from one of them only in comments and layout; each once.
[[nodiscard]] std::vector<std::string> WithAlikeKernels(
    Transaction& tx, const std::vector<std::string>& kernel_hashes);

struct NamedKernel {
  bool operator==(const NamedKernel&) const = default;

  std::string hash;   // Empty if there has been no best under the name.
  std::string owner;  // Empty if no series has had one.
};

// What a job's name stands for in lookups.
[[nodiscard]] NamedKernel KernelOfName(Transaction& tx, const std::string& name);

}  // namespace tunefleet::server
