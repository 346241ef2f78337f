#pragma once

#include <optional>
#include <span>

#include "economics/bill_of_materials.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::sim {

/// Adds a warning to `warnings` for each user-specified price of a part that is in none of `bills`.
void warn_unused_quotes(const Scenario& scenario, std::span<const economics::BillOfMaterials* const> bills,
                        Warnings& warnings);

/// Adds a warning to `warnings` for each user-specified setting that cannot affect a simulation on `fabrics`.
/// `bench_collective`, if set, runs instead of the scenario's jobs.
void warn_unused_settings(const Scenario& scenario, std::span<const Fabric* const> fabrics,
                          std::optional<Collective> bench_collective, Warnings& warnings);

}  // namespace fabricast::sim
