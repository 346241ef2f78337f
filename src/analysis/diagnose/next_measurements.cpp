#include "analysis/diagnose/next_measurements.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

namespace fabricast::diagnose {
namespace {

constexpr std::size_t kMaxNextMeasurementCount = 3;
/// Minimum separation at which a measurement counts as distinguishing two causes.
constexpr double kMinUsefulSeparation = 0.5;

struct MeasurementCandidate {
  NextMeasurement measurement;
  /// Returns the separation of two causes, given their indices: from 0 if they predict the same result to 1
  /// if the result always distinguishes them.
  std::function<double(std::size_t, std::size_t)> compute_separation;
};

struct SymptomInspection {
  MeasurementKind kind = MeasurementKind::NcclDebugLog;
  /// The symptoms that the inspected log or counters can show.
  std::vector<SymptomKind> symptoms;
  std::optional<BenchmarkCall> call;
};

/// Index of the counter inspection in the result of list_symptom_inspections().
constexpr std::size_t kCounterInspectionIndex = 1;

std::vector<SymptomInspection> list_symptom_inspections(const FaultInjectionModel& model) {
  using enum SymptomKind;
  const SymptomInspection debug_log{
      MeasurementKind::NcclDebugLog,
      {Sockets, HostStaging, FewerNics, SlowPort},
      BenchmarkCall{Collective::AllReduce, mebibytes(1), model.get_rank_count()}};
  if (model.get_fabric().flow_control == FlowControl::Credit) {
    return {debug_log,
            {uses_verbs(model.get_fabric()) ? MeasurementKind::InfiniBandCounters
                                            : MeasurementKind::FabricManagerCounters,
             {Corruption, Backpressure}}};
  }
  return {debug_log,
          {MeasurementKind::ServerCounters,
           {Corruption, Retransmissions, Discards, Backpressure, NicPauses, EcnMarks}},
          {MeasurementKind::LeafCounters, {UnevenLoad, Discards, Corruption}}};
}

MeasurementCandidate make_inspection_candidate(SymptomInspection inspection,
                                               std::span<const RankedCause> causes,
                                               const SymptomSet& symptoms) {
  std::erase_if(inspection.symptoms, [&](SymptomKind symptom) {
    const Symptom* observed = symptoms.find_symptom(symptom);
    return observed != nullptr && (observed->is_present || observed->inspected_fraction > 0.9);
  });
  const auto get_likelihood = [causes](SymptomKind symptom, std::size_t cause_index) {
    return get_symptom_likelihood(symptom, causes[cause_index].hypothesis.fault,
                                  causes[cause_index].congestion_flags);
  };
  MeasurementCandidate candidate{{inspection.kind, inspection.call}};
  for (std::size_t cause_index = 0; cause_index < causes.size(); ++cause_index) {
    std::vector<SymptomKind> likely_symptoms = inspection.symptoms;
    std::erase_if(likely_symptoms,
                  [&](SymptomKind symptom) { return get_likelihood(symptom, cause_index) < 0.55; });
    candidate.measurement.expectations.push_back({causes[cause_index].cause, std::move(likely_symptoms)});
  }
  candidate.compute_separation = [get_likelihood, kinds = std::move(inspection.symptoms)](std::size_t a,
                                                                                          std::size_t b) {
    double max_difference = 0;
    for (const SymptomKind symptom : kinds)
      max_difference =
          std::max(max_difference, std::abs(get_likelihood(symptom, a) - get_likelihood(symptom, b)));
    return max_difference;
  };
  return candidate;
}

struct BenchmarkProposal {
  MeasurementKind kind = MeasurementKind::Ring;
  BenchmarkCall call;
};

std::vector<BenchmarkProposal> propose_benchmarks(const BenchmarkCurveSet& benchmarks) {
  const FaultInjectionModel& model = *benchmarks.model;
  const int rank_count = model.get_rank_count();
  const int pair_rank_count = 2 * model.get_scenario().cluster.server.scaleup_domain;
  std::vector<BenchmarkProposal> benchmarks_to_run{
      {MeasurementKind::Ring, {Collective::AllGather, gibibytes(8), rank_count}},
      {MeasurementKind::AllToAll, {Collective::AllToAll, gibibytes(1), rank_count}},
      {MeasurementKind::SmallMessages, {Collective::AllReduce, Bytes(8), rank_count}}};
  std::erase_if(benchmarks_to_run, [&](const BenchmarkProposal& proposal) {
    return std::ranges::any_of(benchmarks.curves, [&](const BenchmarkCurve& curve) {
      const bool has_size = proposal.call.message_size > mebibytes(1)
                                ? curve.reaches_peak_bandwidth
                                : curve.calls.front().message_size <= kibibytes(16);
      return has_size && curve.calls.back().collective == proposal.call.collective &&
             curve.model->get_rank_count() == rank_count;
    });
  });
  if (pair_rank_count < rank_count)
    benchmarks_to_run.push_back(
        {MeasurementKind::ServerPairRings, {Collective::AllGather, gibibytes(4), pair_rank_count}});
  const auto slowest =
      std::ranges::max_element(benchmarks.curves, {}, &BenchmarkCurve::compute_peak_slowdown);
  if (slowest == benchmarks.curves.end()) return benchmarks_to_run;
  BenchmarkCall repeat_call = slowest->calls.back();
  repeat_call.nccl_override = NcclOverride::ManyQueuePairs;
  if (model.get_fabric().flow_control != FlowControl::Credit)
    benchmarks_to_run.push_back({MeasurementKind::MoreQueuePairs, repeat_call});
  repeat_call.nccl_override = NcclOverride::NoGpuDirect;
  benchmarks_to_run.push_back({MeasurementKind::NoGpuDirect, repeat_call});
  return benchmarks_to_run;
}

/// Builds the expectations and the separation function for `proposal`. `times[i]` is its predicted time under
/// `causes[i]`, and `healthy` is its fault-free time.
MeasurementCandidate make_benchmark_candidate(const BenchmarkProposal& proposal,
                                              std::vector<PredictedTime> times, const PredictedTime& healthy,
                                              std::span<const RankedCause> causes,
                                              const FaultInjectionModel& model) {
  const bool is_small = proposal.call.message_size <= mebibytes(1);
  MeasurementCandidate candidate{{proposal.kind, proposal.call}};
  for (std::size_t cause_index = 0; cause_index < causes.size(); ++cause_index) {
    const double log_seconds = times[cause_index].log_seconds;
    candidate.measurement.expectations.push_back(
        {.cause = causes[cause_index].cause,
         .expected_time = seconds(std::exp(log_seconds)),
         .expected_bandwidth =
             is_small ? std::nullopt : std::optional(compute_call_bus_bandwidth(proposal.call, log_seconds)),
         .has_slower_pair = causes[cause_index].hypothesis.fault == FaultHypothesis::SlowNic &&
                            proposal.call.rank_count < model.get_rank_count()});
    const double effect_uncertainty =
        get_effect_uncertainty(causes[cause_index].hypothesis.fault) * (log_seconds - healthy.log_seconds);
    times[cause_index].log_stddev =
        std::hypot(is_small ? 0.3 : 0.1, effect_uncertainty, times[cause_index].log_stddev);
  }
  // The non-overlapping fraction of two normal distributions with the mean of the two standard deviations.
  candidate.compute_separation = [predicted = std::move(times)](std::size_t a, std::size_t b) {
    return std::erf(std::abs(predicted[a].log_seconds - predicted[b].log_seconds) /
                    (predicted[a].log_stddev + predicted[b].log_stddev) / std::numbers::sqrt2);
  };
  return candidate;
}

void add_benchmark_candidates(std::vector<MeasurementCandidate>& candidates,
                              std::span<const RankedCause> causes, const BenchmarkCurveSet& benchmarks,
                              const sim::StudyOptions& options) {
  const std::vector<BenchmarkProposal> proposals = propose_benchmarks(benchmarks);
  // The last hypothesis is the healthy cluster.
  const std::size_t hypothesis_count = causes.size() + 1;
  std::vector<std::vector<PredictedTime>> times(proposals.size() * hypothesis_count);
  sim::run_tasks(
      static_cast<int>(times.size()), options, [&](int index, const sim::ProgressCallback& /*unused*/) {
        const std::size_t cause_index = index % hypothesis_count;
        times[index] = benchmarks.model->predict_times(
            cause_index < causes.size() ? causes[cause_index].hypothesis : ParameterizedHypothesis(),
            {&proposals[index / hypothesis_count].call, 1}, options.seed);
      });
  for (std::size_t proposal_index = 0; proposal_index < proposals.size(); ++proposal_index) {
    std::vector<PredictedTime> proposal_times;
    for (const auto& time : std::span(times).subspan(proposal_index * hypothesis_count, hypothesis_count))
      proposal_times.insert(proposal_times.end(), time.begin(), time.end());
    if (proposal_times.size() == hypothesis_count)
      candidates.push_back(make_benchmark_candidate(proposals[proposal_index], proposal_times,
                                                    proposal_times.back(), causes, *benchmarks.model));
  }
}

struct CausePair {
  std::size_t first_cause_index = 0;
  std::size_t second_cause_index = 0;
  double weight = 0;
};

}  // namespace

std::vector<NextMeasurement> select_next_measurements(std::span<const RankedCause> causes,
                                                      const BenchmarkCurveSet& benchmarks,
                                                      const SymptomSet& symptoms,
                                                      const sim::StudyOptions& options) {
  if (causes.size() < 2 || !benchmarks.model->crosses_fabric()) return {};
  std::vector<MeasurementCandidate> candidates;
  for (SymptomInspection& inspection : list_symptom_inspections(*benchmarks.model))
    candidates.push_back(make_inspection_candidate(std::move(inspection), causes, symptoms));
  const MeasurementKind counter_inspection = candidates[kCounterInspectionIndex].measurement.kind;
  add_benchmark_candidates(candidates, causes, benchmarks, options);

  std::vector<CausePair> pairs;
  for (std::size_t second = 1; second < causes.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first)
      pairs.push_back(
          {first, second,
           std::max(0.01, causes[first].probability) * std::max(0.01, causes[second].probability)});
  }
  const auto compute_score = [&](const MeasurementCandidate& candidate) {
    double sum = 0;
    for (const CausePair& pair : pairs) {
      if (const double separation =
              candidate.compute_separation(pair.first_cause_index, pair.second_cause_index);
          separation >= kMinUsefulSeparation)
        sum += pair.weight * separation;
    }
    return sum;
  };
  std::vector<NextMeasurement> selected;
  while (selected.size() < kMaxNextMeasurementCount) {
    const MeasurementCandidate& best = *std::ranges::max_element(candidates, {}, compute_score);
    if (compute_score(best) == 0) break;
    selected.push_back(best.measurement);
    std::erase_if(pairs, [&](const CausePair& pair) {
      return best.compute_separation(pair.first_cause_index, pair.second_cause_index) >= kMinUsefulSeparation;
    });
  }
  // Add `counter_inspection` if no corruption counter was inspected: benchmark times constrain low loss rates
  // only weakly, and reading counters requires no benchmark run.
  if (symptoms.find_symptom(SymptomKind::Corruption) == nullptr &&
      !std::ranges::contains(selected, counter_inspection, &NextMeasurement::kind))
    selected.push_back({.kind = counter_inspection, .is_loss_check = true});
  return selected;
}

}  // namespace fabricast::diagnose
