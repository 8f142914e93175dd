#pragma once

// The cards as AMD's, on which the doubles of HIP and OpenCL agree. Each is named by its place in
// Cards().

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/doubles/card.h"

namespace tunefleet::doubles {

inline unsigned AmdBusOf(std::size_t card) {
  return 0xc1 + NumberFromEnvironment("TUNEFLEET_DOUBLE_BUS_STEP", 1) * card;
}

inline int AmdUnitsOf(std::size_t card) { return Cards().at(card).model.key == "t4" ? 40 : 104; }

// ROCR_VISIBLE_DEVICES chooses among `shown`, and the runtime's own variable among the rest. A list
// ends at the first entry that is no place. The runtime ignores its own if that is empty.
inline std::vector<std::size_t> VisibleAmdCards(std::vector<std::size_t> shown,
                                                const char* own_variable) {
  for (const char* variable : {"ROCR_VISIBLE_DEVICES", own_variable}) {
    const char* const list = std::getenv(variable);
    if (list == nullptr || (*list == '\0' && variable == own_variable)) continue;
    std::vector<std::size_t> chosen;
    for (const std::string& entry : SplitAt(',', list)) {
      const std::size_t place = std::atoi(entry.c_str());
      if (entry != std::to_string(place) || place >= shown.size()) break;
      chosen.push_back(shown[place]);
    }
    shown = chosen;
  }
  return shown;
}

}  // namespace tunefleet::doubles
