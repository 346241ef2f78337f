// Bayesian ranking of causes by the likelihood of the benchmark curves and symptoms, marginalized over fault
// hypotheses and severities.
#pragma once

#include "analysis/diagnose/benchmark_curves.hpp"
#include "sim/tasks.hpp"

namespace fabricast::diagnose {

struct RankedCause {
  RootCause cause = RootCause::Healthy;
  /// Posterior probability, normalized over all causes and an unmodelled one.
  double probability = 0;
  /// The best-fitting hypothesis and severity.
  ParameterizedHypothesis hypothesis;
  FaultEffect fault_effect;
  LinkCongestionFlags congestion_flags;
  /// True if some severity increases a band's log time by more than kMinDetectableEffect times its
  /// `model_error`.
  bool is_detectable = false;
  /// True if every band of every curve is within kMaxNormalizedResidual of the prediction.
  bool fits_curves = true;
  /// Mean relative time error over the bands; nullopt if there are no curves.
  std::optional<double> curve_error;
  /// Predicted bus bandwidth at the largest size of each curve.
  std::vector<Rate> peak_bandwidths;
  /// Observed symptoms whose likelihood given `cause` is at least 0.25 and at least 5 times that on a healthy
  /// cluster.
  std::vector<SymptomKind> supporting_symptoms;
  /// Observed symptoms with a likelihood of at most 0.05 given `cause`, and absent symptoms whose absence has
  /// a likelihood of at most 0.15.
  std::vector<SymptomKind> unexplained_symptoms;
  std::vector<SymptomKind> missing_symptoms;
  /// Fitted packet loss rate divided by the loss rate in the counters; 0 if either is unavailable.
  double inferred_to_counted_loss_ratio = 0;
};

struct CauseRanking {
  /// The causes that are possible on the cluster, in descending order of probability.
  std::vector<RankedCause> causes;
  double unmodelled_cause_probability = 0;
};

CauseRanking rank_causes(const BenchmarkCurveSet& benchmarks, const SymptomSet& symptoms,
                         const sim::StudyOptions& options);

}  // namespace fabricast::diagnose
