// Validates [cost], [reliability], [goal] and [requirements] against the other sections of a scenario.
#pragma once

#include "scenario/scenario.hpp"

namespace fabricast::config {

/// Validates the sections and resolves the index of the goal's job.
void resolve_goal(Scenario& scenario, Warnings& warnings);

}  // namespace fabricast::config
