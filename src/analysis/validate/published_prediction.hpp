// Predicts each measurement of a published run.
#pragma once

#include <span>
#include <vector>

#include "config/published_measurements.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::validate {

/// Loads the scenario of `run`, which contains only the run's fabric. `settings` override the run's keys.
Scenario load_published_scenario(const config::PublishedRun& run, std::span<const config::Override> settings);

/// Returns the predicted values in the order and units of `run.measurements`.
std::vector<double> predict_measurements(const config::PublishedRun& run, const Scenario& scenario,
                                         std::uint64_t seed);

}  // namespace fabricast::validate
