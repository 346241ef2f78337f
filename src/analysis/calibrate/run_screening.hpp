// Screens measured runs before fitting: detects faulty clusters and runs that cannot identify a parameter.
#pragma once

#include "analysis/calibrate/measured_run.hpp"

namespace fabricast::calibrate {

/// Sets `run.usable_sizes` and `run.report.anomaly`, and appends a warning to `warnings` for parameters that
/// are not identifiable from `run`. Requires a prior predict_run() call. Throws InputError if `run` is faster
/// than the configured cluster allows.
void screen_run(MeasuredRun& run, const formats::CollectiveRun& logged_run, Warnings& warnings);
void screen_run(MeasuredRun& run, const formats::PointToPointRun& logged_run);

}  // namespace fabricast::calibrate
