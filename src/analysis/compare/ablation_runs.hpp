// Breaks down exposed network time by ablation.
//
// Each component is the difference between two flow engine runs. Causes are removed cumulatively in
// ExposedTimeCause order, and dimensions are made instantaneous cumulatively, busiest first. An overlap is
// attributed to the factor removed later. The components are then scaled to the job's mean exposed time over
// all seeds.
#pragma once

#include <span>
#include <vector>

#include "analysis/compare/candidate_measurement.hpp"

namespace fabricast::compare {

/// Returns `measurements` with JobMeasurement::exposed_breakdown set for the candidates at
/// `candidate_indices`, which must have been measured on the flow engine. `designs` is indexed like
/// `measurements`.
std::vector<CandidateMeasurement> add_exposed_time_breakdowns(std::span<const CandidateDesign> designs,
                                                              std::vector<CandidateMeasurement> measurements,
                                                              std::span<const std::size_t> candidate_indices,
                                                              const sim::StudyOptions& options);

}  // namespace fabricast::compare
