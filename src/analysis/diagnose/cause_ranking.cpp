#include "analysis/diagnose/cause_ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/diagnose/diagnosis_constants.hpp"
#include "base/statistics.hpp"

namespace fabricast::diagnose {
namespace {

/// Thresholds for a detectable effect and for a poor fit, in units of a band's error.
constexpr double kMinDetectableEffect = 1.5;
constexpr double kMaxNormalizedResidual = 3.5;
/// Maximum excess of predicted over measured log time before higher severities are skipped.
constexpr double kMaxLogTimeOvershoot = 0.5;
/// Interpolation steps between two simulated severities.
constexpr int kSeverityInterpolationStepCount = 12;

/// Log density of Student's t with four degrees of freedom, used because real logs have more outliers than a
/// normal distribution allows.
double compute_student_t_log_density(double residual, double scale) {
  return std::log(0.375 / scale) - 2.5 * std::log1p(std::pow(residual / scale, 2) / 4);
}

double log_add_exp(double a, double b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

template <class Projection>
double compute_band_median(const SizeBand& band, Projection projection) {
  std::vector<double> values(band.call_indices.size());
  std::ranges::transform(band.call_indices, values.begin(), projection);
  return compute_median(std::move(values));
}

struct CurveFit {
  double log_likelihood = 0;
  double max_normalized_residual = 0;
  double error_sum = 0;
  int band_count = 0;
  bool has_effect = false;
};

/// Computes the log likelihood of `curve` given the predicted `times`. If `grid.is_continuous`, the fitted
/// severity absorbs the model error at the peak band, so the effect uncertainty is at most proportional to a
/// band's difference from the peak effect.
CurveFit fit_curve(const BenchmarkCurve& curve, std::span<const PredictedTime> times,
                   const SeverityGrid& grid) {
  const auto compute_band_effect = [&](const SizeBand& band) {
    return compute_band_median(band, [&](std::size_t call_index) {
      return times[call_index].log_seconds - curve.healthy_times[call_index].log_seconds;
    });
  };
  const double peak_effect = grid.is_continuous ? compute_band_effect(curve.bands.back()) : 0;
  CurveFit fit;
  for (const SizeBand& band : curve.bands) {
    const double effect = compute_band_effect(band);
    const double residual = compute_band_median(band, [&](std::size_t call_index) {
      return curve.measured_log_seconds[call_index] - times[call_index].log_seconds;
    });
    const double effect_uncertainty =
        get_effect_uncertainty(grid.fault) * std::min(std::abs(effect), std::abs(effect - peak_effect));
    // Multiply the error by 1.5 if the band is faster than the healthy prediction, because a cluster may be
    // better tuned than the model and faults only increase run time.
    const double error = band.model_error * (residual + effect < 0 ? 1.5 : 1);
    const double seed_noise = compute_band_median(band, [&](std::size_t call_index) {
      return std::max(times[call_index].log_stddev, curve.healthy_times[call_index].log_stddev);
    });
    const double scale = std::hypot(error, effect_uncertainty, seed_noise);
    fit.log_likelihood += compute_student_t_log_density(residual, scale);
    fit.max_normalized_residual = std::max(fit.max_normalized_residual, std::abs(residual) / scale);
    fit.error_sum += std::abs(residual);
    ++fit.band_count;
    fit.has_effect = fit.has_effect || effect > kMinDetectableEffect * band.model_error;
  }
  return fit;
}

/// Returns the log likelihood of `curve` under an unmodelled cause: an arbitrary log slowdown at the peak
/// band, and an expected half of it at the other bands.
double compute_unmodelled_log_likelihood(const BenchmarkCurve& curve) {
  const auto compute_band_slowdown = [&](const SizeBand& band) {
    return compute_band_median(band, [&](std::size_t call_index) {
      return curve.measured_log_seconds[call_index] - curve.healthy_times[call_index].log_seconds;
    });
  };
  const double peak = compute_band_slowdown(curve.bands.back());
  double sum = compute_student_t_log_density(peak, 1);
  for (const SizeBand& band : std::span(curve.bands).first(curve.bands.size() - 1))
    sum += compute_student_t_log_density(compute_band_slowdown(band) - peak / 2, 0.7 + std::abs(peak) / 4);
  return sum;
}

/// Log likelihood of `curves` under an unmodelled cause that slows a non-empty subset of the runs.
double compute_unmodelled_log_likelihood(std::span<const BenchmarkCurve> curves) {
  double none_slowed = 0;
  double some_slowed = -1e300;
  for (const BenchmarkCurve& curve : curves) {
    const double slowed_log_likelihood = compute_unmodelled_log_likelihood(curve);
    const double unaffected_log_likelihood = fit_curve(curve, curve.healthy_times, {}).log_likelihood;
    some_slowed = log_add_exp(some_slowed + log_add_exp(slowed_log_likelihood, unaffected_log_likelihood),
                              none_slowed + slowed_log_likelihood);
    none_slowed += unaffected_log_likelihood;
  }
  return curves.empty() ? 0 : some_slowed - std::log(std::exp2(static_cast<double>(curves.size())) - 1);
}

/// One hypothesis and its predicted times, indexed by curve and then by call.
struct SimulatedHypothesis {
  ParameterizedHypothesis hypothesis;
  std::vector<std::vector<PredictedTime>> times;
};

SimulatedHypothesis interpolate_hypotheses(const SimulatedHypothesis& mild, const SimulatedHypothesis& severe,
                                           double fraction) {
  SimulatedHypothesis interpolated = mild;
  interpolated.hypothesis.severity *=
      std::pow(severe.hypothesis.severity / mild.hypothesis.severity, fraction);
  for (std::size_t curve = 0; curve < interpolated.times.size(); ++curve) {
    for (std::size_t call_index = 0; call_index < interpolated.times[curve].size(); ++call_index) {
      PredictedTime& time = interpolated.times[curve][call_index];
      time.log_seconds = std::lerp(time.log_seconds, severe.times[curve][call_index].log_seconds, fraction);
      time.log_stddev = std::lerp(time.log_stddev, severe.times[curve][call_index].log_stddev, fraction);
    }
  }
  return interpolated;
}

/// Returns P(observation | fault). An absent symptom may be present at an uninspected port, unless the fault
/// affects all ports.
double compute_observation_likelihood(const Symptom& symptom, FaultHypothesis fault,
                                      LinkCongestionFlags congestion) {
  const double likelihood = get_symptom_likelihood(symptom.kind, fault, congestion);
  if (symptom.is_present) return likelihood;
  const double baseline_likelihood = get_symptom_likelihood(symptom.kind, FaultHypothesis::None, congestion);
  const bool is_cluster_wide = !is_slow_link_fault(fault) && fault != FaultHypothesis::Corruption;
  return 1 -
         std::lerp(baseline_likelihood, likelihood,
                   is_cluster_wide ? std::max(symptom.inspected_fraction, 0.9) : symptom.inspected_fraction);
}

class CauseRanker {
 public:
  CauseRanker(const BenchmarkCurveSet& benchmarks, const SymptomSet& symptoms)
      : benchmarks_(benchmarks), symptoms_(symptoms) {
    ObservedSettings known{benchmarks.qp_count};
    if (symptoms.is_present(SymptomKind::FewerNics))
      known.nic_count = static_cast<int>(symptoms.find_symptom(SymptomKind::FewerNics)->magnitude);
    known.has_all_reduce = std::ranges::any_of(benchmarks.curves, [](const BenchmarkCurve& curve) {
      return curve.calls.back().collective == Collective::AllReduce;
    });
    grids_ = benchmarks.model->build_severity_grids(known);
    has_contention_ =
        benchmarks.model->has_link_contention() &&
        (benchmarks.curves.empty() || std::ranges::any_of(benchmarks.curves, [](const BenchmarkCurve& curve) {
           return curve.healthy_times.back().crosses_spines;
         }));
  }

  CauseRanking compute_ranking(const sim::StudyOptions& options) {
    std::vector<std::vector<SimulatedHypothesis>> simulated_grids(grids_.size());
    sim::run_tasks(static_cast<int>(grids_.size()), options,
                   [&](int index, const sim::ProgressCallback& /*unused*/) {
                     simulated_grids[index] = simulate_severity_grid(grids_[index], options.seed);
                   });
    for (std::size_t index = 0; index < grids_.size(); ++index)
      score_severity_grid(grids_[index], simulated_grids[index]);

    double other_log_weight =
        std::log(constants_.unmodelled_prior) + compute_unmodelled_log_likelihood(benchmarks_.curves);
    for (const Symptom& symptom : symptoms_.get_symptoms()) {
      const double likelihood = std::min(
          0.5, 3 * get_symptom_likelihood(symptom.kind, FaultHypothesis::None, {false, has_contention_}));
      other_log_weight += std::log(symptom.is_present ? likelihood : 1 - likelihood);
    }
    double total_log_weight = other_log_weight;
    for (const auto& [cause, accumulator] : accumulators_)
      total_log_weight = log_add_exp(total_log_weight, accumulator.log_weight);

    CauseRanking ranking{{}, std::exp(other_log_weight - total_log_weight)};
    for (auto& [cause, accumulator] : accumulators_) {
      accumulator.best_fit.probability = std::exp(accumulator.log_weight - total_log_weight);
      accumulator.best_fit.is_detectable = accumulator.is_detectable;
      accumulator.best_fit.fault_effect =
          benchmarks_.model->compute_fault_effect(accumulator.best_fit.hypothesis);
      classify_symptoms(accumulator.best_fit);
      ranking.causes.push_back(std::move(accumulator.best_fit));
    }
    std::ranges::stable_sort(ranking.causes, std::greater(), &RankedCause::probability);
    return ranking;
  }

 private:
  struct CauseAccumulator {
    double log_weight = -1e300;
    /// Maximum log weight over the cause's fault hypotheses, each summed over its severities.
    double best_hypothesis_log_weight = -1e300;
    RankedCause best_fit;
    bool is_detectable = false;
  };

  /// Predicts the times of every curve under `hypothesis`. Returns nullopt if predict_times() fails for any
  /// curve.
  std::optional<SimulatedHypothesis> simulate_hypothesis(const ParameterizedHypothesis& hypothesis,
                                                         std::uint64_t seed) const {
    SimulatedHypothesis simulated{hypothesis};
    for (const BenchmarkCurve& curve : benchmarks_.curves) {
      const bool is_unaffected = hypothesis.fault == FaultHypothesis::None ||
                                 !curve.model->crosses_fabric() ||
                                 (is_slow_link_fault(hypothesis.fault) && hypothesis.severity == 1);
      simulated.times.push_back(is_unaffected ? curve.healthy_times
                                              : curve.model->predict_times(hypothesis, curve.calls, seed));
      if (simulated.times.back().empty()) return std::nullopt;
    }
    return simulated;
  }

  /// True if `simulated` exceeds both the measured and the healthy peak log time of a run with the maximum
  /// rank count by more than kMaxLogTimeOvershoot. Higher severities cannot fit better then.
  bool is_overshoot(const SimulatedHypothesis& simulated) const {
    for (std::size_t index = 0; index < benchmarks_.curves.size(); ++index) {
      const BenchmarkCurve& curve = benchmarks_.curves[index];
      const double max_log_seconds =
          std::max(curve.measured_log_seconds.back(), curve.healthy_times.back().log_seconds);
      if (curve.model->get_rank_count() == benchmarks_.model->get_rank_count() &&
          simulated.times[index].back().log_seconds > max_log_seconds + kMaxLogTimeOvershoot)
        return true;
    }
    return false;
  }

  std::vector<SimulatedHypothesis> simulate_severity_grid(const SeverityGrid& grid,
                                                          std::uint64_t seed) const {
    std::vector<SimulatedHypothesis> hypotheses;
    for (const double severity : grid.severities) {
      const auto grid_point = simulate_hypothesis({grid.fault, severity}, seed);
      if (!grid_point) continue;
      if (grid.is_continuous && !hypotheses.empty()) {
        const SimulatedHypothesis previous = hypotheses.back();
        for (int step = 1; step < kSeverityInterpolationStepCount; ++step)
          hypotheses.push_back(
              interpolate_hypotheses(previous, *grid_point, 1.0 * step / kSeverityInterpolationStepCount));
      }
      hypotheses.push_back(*grid_point);
      if (grid.is_continuous && is_overshoot(*grid_point)) break;
    }
    return hypotheses;
  }

  void score_severity_grid(const SeverityGrid& grid, const std::vector<SimulatedHypothesis>& severities) {
    const RootCause cause = to_root_cause(grid.fault);
    const auto severity_count =
        (std::ssize(grid.severities) - 1) * (grid.is_continuous ? kSeverityInterpolationStepCount : 1) + 1;
    if (severities.empty()) return;
    const auto hypothesis_count =
        std::ranges::count(grids_, cause, [](const auto& other) { return to_root_cause(other.fault); });
    const double prior = (cause == RootCause::Healthy ? constants_.healthy_prior : constants_.cause_prior) /
                         static_cast<double>(hypothesis_count * severity_count);
    CauseAccumulator& accumulator = accumulators_[cause];
    double hypothesis_log_weight = -1e300;
    std::vector<std::pair<double, RankedCause>> scored;
    scored.reserve(severities.size());
    for (const SimulatedHypothesis& simulated : severities) {
      RankedCause ranked{.cause = cause, .hypothesis = simulated.hypothesis};
      double log_weight = std::log(prior) + score_curves(simulated, grid, ranked);
      log_weight += score_symptoms(ranked);
      if (!ranked.congestion_flags.has_effect && cause != RootCause::Healthy)
        log_weight += std::log(constants_.no_effect_prior_factor);
      accumulator.is_detectable =
          accumulator.is_detectable || (ranked.congestion_flags.has_effect && !benchmarks_.curves.empty());
      hypothesis_log_weight = log_add_exp(hypothesis_log_weight, log_weight);
      scored.emplace_back(log_weight, std::move(ranked));
    }
    accumulator.log_weight = log_add_exp(accumulator.log_weight, hypothesis_log_weight);
    if (hypothesis_log_weight <= accumulator.best_hypothesis_log_weight) return;
    accumulator.best_hypothesis_log_weight = hypothesis_log_weight;
    // Among severities whose log weight is within 1e-3 of the maximum, report the median.
    const double max_log_weight =
        std::ranges::max_element(scored, {}, [](const auto& entry) { return entry.first; })->first;
    std::erase_if(scored, [&](const auto& entry) { return entry.first < max_log_weight - 1e-3; });
    accumulator.best_fit = std::move(scored[scored.size() / 2].second);
  }

  double score_curves(const SimulatedHypothesis& simulated, const SeverityGrid& grid,
                      RankedCause& ranked) const {
    ranked.congestion_flags = {
        std::ranges::none_of(benchmarks_.curves,
                             [](const auto& curve) { return curve.model->crosses_fabric(); }),
        has_contention_};
    CurveFit total_fit;
    for (std::size_t index = 0; index < benchmarks_.curves.size(); ++index) {
      const BenchmarkCurve& curve = benchmarks_.curves[index];
      CurveFit fit = fit_curve(curve, simulated.times[index], grid);
      double peak = simulated.times[index].back().log_seconds;
      ranked.congestion_flags.has_effect = ranked.congestion_flags.has_effect || fit.has_effect;
      if (const double fraction = 1.0 * curve.model->get_rank_count() / benchmarks_.model->get_rank_count();
          fraction < 1 && is_localized_fault(grid.fault)) {
        const CurveFit unaffected_fit = fit_curve(curve, curve.healthy_times, {});
        const double mixture_log_likelihood = log_add_exp(
            std::log(fraction) + fit.log_likelihood, std::log(1 - fraction) + unaffected_fit.log_likelihood);
        if (unaffected_fit.log_likelihood > fit.log_likelihood)
          std::tie(fit, peak) = std::pair(unaffected_fit, curve.healthy_times.back().log_seconds);
        fit.log_likelihood = mixture_log_likelihood;
      }
      total_fit.log_likelihood += fit.log_likelihood;
      total_fit.error_sum += fit.error_sum;
      total_fit.band_count += fit.band_count;
      ranked.fits_curves = ranked.fits_curves && fit.max_normalized_residual <= kMaxNormalizedResidual;
      ranked.peak_bandwidths.push_back(compute_call_bus_bandwidth(curve.calls.back(), peak));
    }
    if (total_fit.band_count > 0) ranked.curve_error = std::expm1(total_fit.error_sum / total_fit.band_count);
    return total_fit.log_likelihood;
  }

  double score_symptoms(RankedCause& ranked) const {
    const auto [fault, severity] = ranked.hypothesis;
    double sum = 0;
    double counted_loss = 0;
    for (const Symptom& symptom : symptoms_.get_symptoms()) {
      sum += std::log(compute_observation_likelihood(symptom, fault, ranked.congestion_flags));
      if (symptom.is_present &&
          (symptom.kind == SymptomKind::Corruption || symptom.kind == SymptomKind::Discards))
        counted_loss = std::max(counted_loss, symptom.magnitude);
    }
    // Score the log ratio of `severity` to `counted_loss` with a wide scale of 2, because the time cost of a
    // loss depends on unpublished timer values.
    if (counted_loss > 0 && (fault == FaultHypothesis::Corruption || fault == FaultHypothesis::NoPfc)) {
      ranked.inferred_to_counted_loss_ratio = severity / counted_loss;
      sum += compute_student_t_log_density(std::log(ranked.inferred_to_counted_loss_ratio), 2) +
             std::log(std::log(1e5));
    }
    return sum;
  }

  void classify_symptoms(RankedCause& ranked) const {
    for (const Symptom& symptom : symptoms_.get_symptoms()) {
      const double likelihood =
          compute_observation_likelihood(symptom, ranked.hypothesis.fault, ranked.congestion_flags);
      if (!symptom.is_present) {
        if (likelihood <= 0.15) ranked.missing_symptoms.push_back(symptom.kind);
      } else if (likelihood <= 0.05) {
        ranked.unexplained_symptoms.push_back(symptom.kind);
      } else if (likelihood >= 0.25 &&
                 likelihood >= 5 * compute_observation_likelihood(symptom, FaultHypothesis::None,
                                                                  ranked.congestion_flags)) {
        ranked.supporting_symptoms.push_back(symptom.kind);
      }
    }
  }

  const DiagnosisConstants& constants_ = get_diagnosis_constants();
  const BenchmarkCurveSet& benchmarks_;
  const SymptomSet& symptoms_;
  std::vector<SeverityGrid> grids_;
  bool has_contention_ = false;
  std::map<RootCause, CauseAccumulator> accumulators_;
};

}  // namespace

CauseRanking rank_causes(const BenchmarkCurveSet& benchmarks, const SymptomSet& symptoms,
                         const sim::StudyOptions& options) {
  return CauseRanker(benchmarks, symptoms).compute_ranking(options);
}

}  // namespace fabricast::diagnose
