// Predicates on candidates: eligibility for ranking, equivalence, and reliance on assumed data.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_cost.hpp"

namespace fabricast::compare {

/// Maximum relative difference at which two times count as equal; below the variation between repeated runs
/// on one cluster.
constexpr double kEqualTimeTolerance = 1e-3;

/// Names of the switches and NICs that have neither a published price nor a user quote.
std::vector<std::string> find_unpriced_parts(const CandidateDesign& candidate);

/// True if the candidate has published prices and its model is validated by published benchmarks.
bool has_published_data(const CandidateDesign& candidate);

/// True if a serving job misses its latency target at every request rate.
bool misses_latency_target(const CandidateCost& candidate);

/// True if parts and quantities are equal, regardless of price.
bool has_same_parts(const CandidateCost& a, const CandidateCost& b);
/// True if parts, prices and delivery time are equal, so that the candidates differ only in configuration.
bool has_same_hardware(const CandidateCost& a, const CandidateCost& b);
/// True if hardware and job times are equal.
bool are_equivalent(const CandidateCost& a, const CandidateCost& b);

/// Returns the eligible candidates from best to worst, retaining only the first of equivalent candidates.
/// Excludes ideal fabrics; `candidates` must contain a non-ideal candidate. Also excludes candidates that
/// fail a mandatory requirement or miss a latency target, unless all do.
std::vector<const CandidateCost*> get_eligible_candidates(std::span<const CandidateCost> candidates);

}  // namespace fabricast::compare
