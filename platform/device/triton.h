#pragma once

#include <string>
#include <vector>

namespace tunefleet {

// A Python that has Triton.
struct Triton {
  std::string toolkit;  // "triton 3.6.0"
  std::string python;
};

// One for each version from 3.4 on that a Python in TUNEFLEET_PYTHON has. Without that variable:
// the Python of the active venv or conda environment, and the one on PATH.
[[nodiscard]] const std::vector<Triton>& FindTritons();

}  // namespace tunefleet
