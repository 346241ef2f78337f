#include "analysis/diagnose/diagnose.hpp"

#include <algorithm>

namespace fabricast::diagnose {
namespace {

constexpr double kMinIdentifiedProbability = 0.9;
constexpr double kMinHealthyProbability = 0.7;
/// Minimum probability of a likely cause, relative to that of the top cause.
constexpr double kMinLikelyCauseRatio = 0.08;
constexpr std::size_t kMaxCompetingCauseCount = 5;
/// Minimum speedup from other NCCL settings or load balancing that is reported, as a difference of natural
/// log times.
constexpr double kMinReportedLogSpeedup = 0.15;
/// Maximum ratio of the loss inferred from the times to the loss in the counters.
constexpr double kMaxInferredToCountedLossRatio = 10;

/// True if `ranked.supporting_symptoms` contains Sockets, HostStaging or KernelTraffic, which identify the
/// cause regardless of the curve fit.
bool has_direct_evidence(const RankedCause& ranked) {
  return std::ranges::any_of(ranked.supporting_symptoms, [](SymptomKind kind) {
    return kind == SymptomKind::Sockets || kind == SymptomKind::HostStaging ||
           kind == SymptomKind::KernelTraffic;
  });
}

void set_diagnosis_verdict(ClusterDiagnosis& result, const BenchmarkCurveSet& benchmarks, bool has_failure) {
  const RankedCause& top_cause = result.ranking.causes.front();
  for (const RankedCause& ranked : result.ranking.causes) {
    const bool is_likely =
        ranked.probability >=
        kMinLikelyCauseRatio * std::max(top_cause.probability, result.ranking.unmodelled_cause_probability);
    // Faults only increase run time, so accept Healthy if every curve's peak slowdown is <= 1.
    const bool is_faster_than_model = ranked.cause == RootCause::Healthy &&
                                      std::ranges::all_of(benchmarks.curves, [](const BenchmarkCurve& curve) {
                                        return curve.compute_peak_slowdown() <= 1;
                                      });
    if (is_likely && (ranked.fits_curves || has_direct_evidence(ranked) || is_faster_than_model))
      result.likely_causes.push_back(ranked.cause);
  }
  if (result.likely_causes.empty() || result.ranking.unmodelled_cause_probability > 0.5) {
    result.likely_causes.clear();
    result.verdict = DiagnosisVerdict::Unexplained;
    return;
  }
  if (top_cause.cause != RootCause::Healthy) result.caveat.reset();
  if (result.likely_causes.front() != top_cause.cause) return;
  const bool is_consistent = top_cause.unexplained_symptoms.empty() && top_cause.missing_symptoms.empty();
  if (top_cause.cause == RootCause::Healthy) {
    const bool is_bandwidth_tested = std::ranges::any_of(benchmarks.curves, [&](const BenchmarkCurve& curve) {
      return curve.reaches_peak_bandwidth &&
             curve.model->crosses_fabric() == benchmarks.model->crosses_fabric();
    });
    if (top_cause.probability >= kMinHealthyProbability && is_consistent && is_bandwidth_tested &&
        !has_failure && top_cause.fits_curves && !result.caveat)
      result.verdict = DiagnosisVerdict::Healthy;
  } else if (top_cause.inferred_to_counted_loss_ratio > kMaxInferredToCountedLossRatio &&
             !benchmarks.curves.empty()) {
    result.caveat = UncountedLoss{top_cause.inferred_to_counted_loss_ratio};
  } else if (top_cause.probability >= kMinIdentifiedProbability && !top_cause.supporting_symptoms.empty() &&
             (is_consistent || has_direct_evidence(top_cause))) {
    result.verdict = DiagnosisVerdict::Identified;
  }
  if (result.verdict != DiagnosisVerdict::Inconclusive) result.likely_causes = {top_cause.cause};
}

/// Returns up to kMaxCompetingCauseCount causes for the next measurements to distinguish, starting with
/// `result.likely_causes`.
std::vector<RankedCause> select_competing_causes(const ClusterDiagnosis& result) {
  const std::vector<RankedCause>& causes = result.ranking.causes;
  if (result.verdict == DiagnosisVerdict::Identified && has_direct_evidence(causes.front())) return {};
  std::vector<RankedCause> competing_causes;
  for (const RankedCause& ranked : causes) {
    if (std::ranges::count(result.likely_causes, ranked.cause) > 0) competing_causes.push_back(ranked);
  }
  const std::size_t min_cause_count = result.likely_causes.empty() ? kMaxCompetingCauseCount : 2;
  for (const RankedCause& ranked : causes) {
    // For DiagnosisVerdict::Healthy, add the causes whose `is_detectable` is false; otherwise add causes up
    // to `min_cause_count`.
    const bool is_selected = result.verdict == DiagnosisVerdict::Healthy
                                 ? !ranked.is_detectable
                                 : competing_causes.size() < min_cause_count;
    if (is_selected && std::ranges::count(result.likely_causes, ranked.cause) == 0)
      competing_causes.push_back(ranked);
  }
  if (competing_causes.size() > kMaxCompetingCauseCount) competing_causes.resize(kMaxCompetingCauseCount);
  return competing_causes;
}

void add_curve_notes(const BenchmarkCurve& curve, std::uint64_t seed, ClusterDiagnosis& result) {
  const FaultInjectionModel& model = *curve.model;
  const auto add_note = [&](DiagnosisNote::Detail detail) {
    result.notes.push_back({curve.location, std::move(detail)});
  };
  if (curve.reaches_peak_bandwidth && curve.compute_peak_slowdown() < 1 / 1.5)
    add_note(InputLimitation::FasterThanModel);
  if (!model.crosses_fabric()) return add_note(InputLimitation::WithinScaleupDomain);
  if (!curve.reaches_peak_bandwidth) add_note(InputLimitation::NoLargeSizes);

  const BenchmarkCall& call = curve.calls.back();
  const PredictedTime& healthy = curve.healthy_times.back();
  const auto to_bandwidth = [&](double log_seconds) { return compute_call_bus_bandwidth(call, log_seconds); };
  if (const double default_log_seconds = model.predict_with_nccl_defaults(call, seed).log_seconds;
      healthy.log_seconds - default_log_seconds > kMinReportedLogSpeedup + healthy.log_stddev * 2) {
    add_note(NcclSettingsLimit{to_bandwidth(healthy.log_seconds), to_bandwidth(default_log_seconds)});
    if (curve.measured_log_seconds.back() - default_log_seconds > kMinReportedLogSpeedup)
      result.caveat = NcclSettingsLimit{to_bandwidth(curve.measured_log_seconds.back()),
                                        to_bandwidth(default_log_seconds)};
  }
  if (!model.get_fabric().uses_path_hashing() || !healthy.crosses_spines) return;
  const double balanced_log_seconds = model.predict_without_hashing(call, seed).log_seconds;
  if (healthy.log_seconds - balanced_log_seconds > kMinReportedLogSpeedup)
    add_note(HashCollisionLimit{to_bandwidth(healthy.log_seconds), to_bandwidth(balanced_log_seconds)});
}

}  // namespace

ClusterDiagnosis diagnose_cluster(const formats::DiagnosticInputs& inputs, CurveRequest request,
                                  const sim::StudyOptions& options, Warnings& warnings) {
  ClusterDiagnosis result;
  request.seed = options.seed;
  const BenchmarkCurveSet benchmarks = build_benchmark_curves(inputs, request, result.notes, warnings);
  const FaultInjectionModel& model = *benchmarks.model;
  result.cluster = model.get_scenario().cluster;
  result.fabric = model.get_fabric().name;
  for (const BenchmarkCurve& curve : benchmarks.curves) {
    const BenchmarkCall& call = curve.calls.back();
    result.runs.push_back({curve.location, call,
                           compute_call_bus_bandwidth(call, curve.measured_log_seconds.back()),
                           compute_call_bus_bandwidth(call, curve.healthy_times.back().log_seconds)});
    add_curve_notes(curve, options.seed, result);
  }

  SymptomSet symptoms;
  const Server& server = result.cluster.server;
  const ExpectedCluster expected_cluster{server, model.get_fabric(),
                                         divide_round_up(model.get_rank_count(), server.gpus_per_node)};
  if (model.crosses_fabric()) {
    add_log_symptoms(inputs, expected_cluster, symptoms, result.notes);
    add_counter_symptoms(inputs.port_deltas, expected_cluster, symptoms, result.notes);
  }
  result.symptoms = symptoms.get_symptoms();
  std::ranges::stable_partition(result.symptoms, &Symptom::is_present);
  if (const auto& failures = inputs.nccl_debug_log.completion_errors; !failures.empty())
    result.notes.push_back({failures.front().location, LoggedFailure{failures.front().text}});

  result.ranking = rank_causes(benchmarks, symptoms, options);
  for (std::size_t index = 0; index < get_enum_names(RootCause()).size(); ++index) {
    const auto cause = static_cast<RootCause>(index);
    const std::optional<ExclusionReason> reason = model.get_exclusion_reason(cause);
    if (reason && !std::ranges::contains(result.ranking.causes, cause, &RankedCause::cause))
      result.excluded_causes.emplace_back(cause, *reason);
  }
  set_diagnosis_verdict(result, benchmarks,
                        benchmarks.has_failure || !inputs.nccl_debug_log.completion_errors.empty());
  result.next_measurements =
      select_next_measurements(select_competing_causes(result), benchmarks, symptoms, options);
  return result;
}

}  // namespace fabricast::diagnose
