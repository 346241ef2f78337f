// Converts each supported nccl-tests run to a BenchmarkCurve of up to five message size bands.
#pragma once

#include "analysis/diagnose/fault_injection_model.hpp"
#include "config/scenario_loader.hpp"

namespace fabricast::diagnose {

/// A range of adjacent message sizes, which count as one measurement because their model errors are
/// correlated.
struct SizeBand {
  /// Indices into BenchmarkCurve::calls.
  std::vector<std::size_t> call_indices;
  /// Standard deviation of log time around the prediction on healthy clusters.
  double model_error = 0;
};

struct BenchmarkCurve {
  Location location;
  std::shared_ptr<const FaultInjectionModel> model;
  /// QPs per connection, as logged by NCCL.
  std::optional<int> qp_count;
  /// The calls in ascending size order, and the natural log of each call's measured time in seconds.
  std::vector<BenchmarkCall> calls;
  std::vector<double> measured_log_seconds;
  /// The size bands in ascending size order.
  std::vector<SizeBand> bands;
  std::vector<PredictedTime> healthy_times;
  /// True if the largest size is bandwidth-bound.
  bool reaches_peak_bandwidth = false;

  double compute_peak_slowdown() const {
    return std::exp(measured_log_seconds.back() - healthy_times.back().log_seconds);
  }
};

/// Bus bandwidth as defined by nccl-tests.
Rate compute_call_bus_bandwidth(const BenchmarkCall& call, double log_seconds);

struct CurveRequest {
  config::ScenarioRequest scenario;
  /// Fabric name. If empty, selects the scenario's fabric if it defines exactly one, or else the first
  /// catalog fabric that matches the inputs.
  std::string fabric;
  /// Collective assumed for runs whose log does not name one.
  std::optional<Collective> collective;
  std::uint64_t seed = 1;
};

struct BenchmarkCurveSet {
  /// Model of the run with the most ranks, or of the entire scenario if no run crosses the fabric.
  std::shared_ptr<const FaultInjectionModel> model;
  std::vector<BenchmarkCurve> curves;
  /// QPs per connection in the slowest run.
  std::optional<int> qp_count;
  /// True if a run had wrong results or ended early, which rules out a healthy verdict.
  bool has_failure = false;
};

/// Builds one curve per test in `inputs`, from the slowest run if a test was repeated. Appends each skipped
/// run and the reason to `notes`.
BenchmarkCurveSet build_benchmark_curves(const formats::DiagnosticInputs& inputs, const CurveRequest& request,
                                         std::vector<DiagnosisNote>& notes, Warnings& warnings);

}  // namespace fabricast::diagnose
