#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "server/store/bests.h"

namespace tunefleet::server {

// Who wins a final, and which bests give way to the winner.

struct Finalist {
  Values config;
  bool in_space = false;  // If not, it is there as a stored best and cannot win the job.
  // Its cost as a median, and in each round. Unset and empty if it has none.
  std::optional<double> cost{};
  std::vector<double> costs{};
  // How it failed, if that was its own fault rather than the machine's.
  std::optional<std::string> fault{};
};

// What is stored for one workload.
struct Seat {
  Incumbent incumbent;
  bool admitted = false;  // The job can run the stored config, and its constraints allow it.
  bool outdated = false;  // The stored best has another job's name, launch or constraints.
};

struct Ruling {
  std::optional<v1::BestChange> change{};  // Unset if the stored best stays as it is.
  std::string reason{};                    // For the change, or for serving another config.
  bool served = false;                     // The winner's config is the best afterwards.
};

struct Verdict {
  std::vector<std::size_t> ranking;  // Indices of the finalists that have a cost, best first.
  std::optional<std::size_t> winner;
  std::vector<Ruling> rulings;  // One for each seat, if there is a winner.
  bool complete = true;         // False if a stored best should have been a finalist and was not.
};

// `verification` is how the job checks outputs.
[[nodiscard]] Verdict Judge(const std::vector<Finalist>& finalists, const std::vector<Seat>& seats,
                            v1::Verification verification);

}  // namespace tunefleet::server
