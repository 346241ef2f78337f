// Fits each parameter to the points that identify it; unidentified parameters keep their values.
#pragma once

#include <span>
#include <vector>

#include "analysis/calibrate/measured_run.hpp"

namespace fabricast::calibrate {

/// Updates `model` and returns the status of each parameter. Held-out points are never used.
std::vector<CalibratedParameter> fit_parameters(CalibrationModel& model, std::span<const MeasuredRun> runs,
                                                const sim::StudyOptions& options);

}  // namespace fabricast::calibrate
