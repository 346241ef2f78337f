// The pools, fabrics and quotes of a candidate, before simulation.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/time_sharing.hpp"

namespace fabricast::compare {

/// The cluster or one pool of it, with the jobs that run there. Candidates that are not offers share one
/// instance.
struct PoolScenario {
  Scenario scenario;
  /// For each job of `scenario`: its index and its allocation in the full scenario.
  std::vector<std::size_t> job_indices;
  std::vector<sim::JobAllocation> allocations;
};

struct CandidateSpec {
  struct PoolEntry {
    std::string pool_name;
    std::shared_ptr<const PoolScenario> pool_scenario;
    /// `fabric` and `quote` point into the full scenario. `quote` is null unless the candidate is an offer.
    const Fabric* fabric = nullptr;
    const Quote* quote = nullptr;
  };
  std::string name;
  std::vector<PoolEntry> pools;
  const OfferSpec* offer = nullptr;
};

/// Returns one spec for each of `fabrics`, followed by one for each of `offers`. Throws InputError if an
/// offer's pool sizes do not sum to the cluster size or a pool has fewer GPUs than its jobs require.
std::vector<CandidateSpec> build_candidate_specs(const Scenario& scenario,
                                                 std::span<const Fabric* const> fabrics,
                                                 std::span<const OfferSpec* const> offers,
                                                 Warnings& warnings);

/// Returns `scenario` on the offer's network, for commands that take one fabric; the fabric gets the offer's
/// name. Throws InputError at `location` if the offer has several networks.
Scenario make_offer_scenario(const Scenario& scenario, const OfferSpec& offer, const Location& location);

}  // namespace fabricast::compare
