#pragma once

#include <string>
#include <vector>

#include "client/report/effects.h"
#include "client/report/overview.h"
#include "client/report/shown_search.h"

// A search in words. They claim no more than was measured.
namespace tunefleet::client {

// Who won, by how much, how surely, and why: a few short paragraphs.
[[nodiscard]] std::vector<std::string> Findings(const ShownSearch& search, const Effects& effects,
                                                const Spread& spread);

// How far the parameters' effects and importance can be trusted.
[[nodiscard]] std::string CaveatOnEffects(const ShownSearch& search, const Effects& effects);

}  // namespace tunefleet::client
