#pragma once

#include <string>
#include <vector>

#include "client/starter/job_text.h"
#include "client/starter/launch_guess.h"

namespace tunefleet::starter {

struct ArgumentGuess {
  std::vector<JobLine> lines;
  std::vector<std::string> problems;  // The parameters that a job cannot pass, and why.
  std::string shared_bytes;           // CUDA's dynamic shared memory, if the kernel has any.
};

// Also gives the problem's sizes a value, at which a run is neither too short nor too long.
[[nodiscard]] ArgumentGuess GuessArguments(Study& study, const LaunchGuess& launch);

// As the source's language spells it.
[[nodiscard]] std::string SourceNameOf(ElementType type);

}  // namespace tunefleet::starter
