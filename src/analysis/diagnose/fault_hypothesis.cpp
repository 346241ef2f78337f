#include "analysis/diagnose/fault_hypothesis.hpp"

#include <algorithm>

#include "analysis/diagnose/diagnosis_constants.hpp"

namespace fabricast::diagnose {
namespace {

bool is_congestion_symptom(SymptomKind kind) {
  return kind == SymptomKind::Backpressure || kind == SymptomKind::EcnMarks ||
         kind == SymptomKind::UnevenLoad;
}

}  // namespace

RootCause to_root_cause(FaultHypothesis fault) {
  using enum FaultHypothesis;
  switch (fault) {
    case None:
      return RootCause::Healthy;
    case Collisions:
    case ScatteredCollisions:
      return RootCause::HashCollisions;
    case SlowNic:
    case SlowRail:
    case SlowUplink:
    case MissingNics:
      return RootCause::SlowLink;
    case SlowPcie:
      return RootCause::SlowPcie;
    case HostStaging:
      return RootCause::GpuDirectOff;
    case Sockets:
      return RootCause::TcpFallback;
    case Corruption:
      return RootCause::Loss;
    case NoPfc:
    case NoEcn:
    case EarlyEcn:
      return RootCause::EcnOrPfc;
    case ScatteredPlacement:
      return RootCause::Placement;
    case NoSwitchReduction:
      return RootCause::SharpOff;
    case RingOnly:
      return RootCause::RingOnly;
  }
  return RootCause::Healthy;
}

double get_effect_uncertainty(FaultHypothesis fault) {
  return get_diagnosis_constants().effect_uncertainty.get_value(to_root_cause(fault));
}

double get_symptom_likelihood(SymptomKind kind, FaultHypothesis fault, LinkCongestionFlags congestion) {
  if (fault == FaultHypothesis::ScatteredCollisions) fault = FaultHypothesis::Collisions;
  const DiagnosisConstants& constants = get_diagnosis_constants();
  const ValueTable<FaultHypothesis>& table = constants.likelihoods.at(kind);
  const double likelihood = table.get_value(fault);
  if (!is_congestion_symptom(kind) || likelihood < table.baseline) return likelihood;
  return std::max(congestion.has_effect ? likelihood : table.baseline,
                  congestion.has_contention ? constants.contention_likelihood : 0);
}

}  // namespace fabricast::diagnose
