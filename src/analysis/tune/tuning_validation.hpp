// Paired significance test of two configurations, on seeds that the search did not use.
#pragma once

#include "analysis/tune/configuration_evaluator.hpp"

namespace fabricast::tune {

/// The fraction of time saved, and its 95% confidence interval.
struct PairedGain {
  double mean_gain = 0;
  double lower_bound = 0;
  double upper_bound = 0;

  /// True if the interval excludes zero and the mean is at least kMinSignificantGain.
  bool is_significant_gain() const;
  bool is_significant_loss() const;
};

constexpr int kMaxValidationSeedCount = 16;

/// Student's t interval from two or more values of log(time after / time before).
PairedGain compute_paired_gain(std::span<const double> log_ratios);

/// Statistics of one configuration over the seeds on which both configurations finished.
struct ValidationSample {
  /// Geometric mean time of each measurement.
  std::vector<Duration> times;
  /// Mean counts of PFC pauses, drops and ECN marks per run; packet engine only.
  double mean_pause_count = 0;
  double mean_drop_count = 0;
  double mean_ecn_mark_count = 0;
  Duration latency_p99;
  /// Number of seeds on which the configuration did not finish.
  int stall_count = 0;
};

struct TuningValidation {
  sim::EngineKind engine = sim::EngineKind::Packet;
  bool is_full_scale = true;
  std::vector<EvaluationMeasurement> measurements;
  SeedRange seeds;
  ValidationSample sample_before;
  ValidationSample sample_after;
  /// Time saved by the change; nullopt unless both configurations finished on at least two seeds.
  std::optional<PairedGain> gain;

  bool has_gain() const {
    return sample_after.stall_count == 0 && (sample_before.stall_count > 0 || gain->is_significant_gain());
  }
  bool has_regression() const {
    return sample_after.stall_count > sample_before.stall_count || (gain && gain->is_significant_loss());
  }
};

TuningValidation validate_configuration(const EvaluationSuite& suite, const Configuration& before,
                                        const Configuration& after, SeedRange seeds,
                                        ConfigurationEvaluator& evaluator);

/// True if some validation shows a gain and none shows a regression.
bool is_gain_confirmed(std::span<const TuningValidation> validations);

}  // namespace fabricast::tune
