// Corrects the duration estimate reported to the user from the run's measured progress rate.
#pragma once

#include <optional>

namespace fabricast::sim {

/// All times are wall-clock seconds since the start of the run.
class EtaEstimator {
 public:
  /// `reported_estimate_seconds` is the initial estimate for the entire run; unset if none was reported, as
  /// for an estimate below kMinReportedSeconds.
  explicit EtaEstimator(std::optional<double> reported_estimate_seconds)
      : reported_estimate_seconds_(reported_estimate_seconds.value_or(0)) {}

  /// Records `completed_fraction` of the work at `elapsed_seconds`. Returns the remaining seconds if a check
  /// is due, they are at least kMinReportedSeconds, and the total differs from the last reported estimate by
  /// a factor of at least kMinReportedErrorRatio.
  std::optional<double> update_estimate(double elapsed_seconds, double completed_fraction) {
    // Setup time before the first sample is excluded from the progress rate.
    if (!first_sample_) first_sample_ = {elapsed_seconds, completed_fraction};
    const double measured_seconds = elapsed_seconds - first_sample_->elapsed_seconds;
    if (measured_seconds < next_check_seconds_ || completed_fraction <= first_sample_->completed_fraction)
      return std::nullopt;
    next_check_seconds_ = measured_seconds * kCheckIntervalFactor;
    const double remaining_seconds = measured_seconds * (1 - completed_fraction) /
                                     (completed_fraction - first_sample_->completed_fraction);
    const double total_seconds = elapsed_seconds + remaining_seconds;
    if (remaining_seconds < kMinReportedSeconds ||
        (total_seconds < reported_estimate_seconds_ * kMinReportedErrorRatio &&
         total_seconds > reported_estimate_seconds_ / kMinReportedErrorRatio))
      return std::nullopt;
    reported_estimate_seconds_ = total_seconds;
    return remaining_seconds;
  }

  static constexpr double kMinReportedSeconds = 10;

 private:
  static constexpr double kMinReportedErrorRatio = 1.4;
  static constexpr double kCheckIntervalFactor = 4;

  struct ProgressSample {
    double elapsed_seconds;
    double completed_fraction;
  };
  double reported_estimate_seconds_;
  std::optional<ProgressSample> first_sample_;
  double next_check_seconds_ = 5;
};

}  // namespace fabricast::sim
