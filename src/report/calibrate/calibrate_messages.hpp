// Message text and stable codes for the run anomalies and parameter fit notes of the `calibrate` command.
#pragma once

#include "analysis/calibrate/calibrate.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

/// Describes `run.anomaly`, which must be set.
CodedMessage describe_anomaly(const calibrate::CalibratedRun& run);
/// Describes `parameter.status_reason`. The code and the message are empty for FitNote::None.
CodedMessage describe_fit_note(const calibrate::CalibratedParameter& parameter);

}  // namespace fabricast::report
