// The `diagnose` command: infers why a real cluster is slower than predicted.
#pragma once

#include <optional>
#include <variant>

#include "analysis/diagnose/next_measurements.hpp"
#include "base/enum_names.hpp"

namespace fabricast::diagnose {

enum class DiagnosisVerdict {
  /// The runs reach the predicted performance, and no symptom indicates a fault.
  Healthy,
  /// The top cause has a probability of at least kMinIdentifiedProbability and at least one supporting
  /// symptom.
  Identified,
  /// The likely causes fit the measurements, and the inputs are insufficient to select one.
  Inconclusive,
  Unexplained
};
constexpr auto get_enum_names(DiagnosisVerdict /*unused*/) {
  using enum DiagnosisVerdict;
  return make_enum_names<DiagnosisVerdict>(
      {{Healthy, "healthy"}, {Identified, "found"}, {Inconclusive, "open"}, {Unexplained, "none-fits"}});
}

/// Bus bandwidths of one run at its largest size.
struct DiagnosedRun {
  Location location;
  BenchmarkCall call;
  Rate measured_bandwidth;
  Rate healthy_bandwidth;
};

/// The fitted packet loss rate is `loss_ratio` times the loss rate in the counters.
struct UncountedLoss {
  double loss_ratio = 1;
};
using DiagnosisCaveat = std::variant<NcclSettingsLimit, UncountedLoss>;

struct ClusterDiagnosis {
  Cluster cluster;
  std::string fabric;
  DiagnosisVerdict verdict = DiagnosisVerdict::Inconclusive;
  /// The likely causes in descending order of probability; empty if no cause fits.
  std::vector<RootCause> likely_causes;
  CauseRanking ranking;
  /// Causes that are impossible on `cluster`, each with the reason.
  std::vector<std::pair<RootCause, ExclusionReason>> excluded_causes;
  std::vector<DiagnosedRun> runs;
  std::vector<Symptom> symptoms;
  std::vector<NextMeasurement> next_measurements;
  std::vector<DiagnosisNote> notes;
  /// The reason why `verdict` is Inconclusive regardless of the top cause's probability.
  std::optional<DiagnosisCaveat> caveat;
};

ClusterDiagnosis diagnose_cluster(const formats::DiagnosticInputs& inputs, CurveRequest request,
                                  const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::diagnose
