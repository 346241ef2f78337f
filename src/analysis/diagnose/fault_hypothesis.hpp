// Root causes that are reported to users, and the fault hypotheses that are simulated for each.
#pragma once

#include "analysis/diagnose/symptoms.hpp"
#include "base/enum_names.hpp"

namespace fabricast::diagnose {

enum class RootCause {
  Healthy,
  HashCollisions,
  SlowLink,
  SlowPcie,
  GpuDirectOff,
  TcpFallback,
  Loss,
  EcnOrPfc,
  Placement,
  SharpOff,
  RingOnly
};
constexpr auto get_enum_names(RootCause /*unused*/) {
  using enum RootCause;
  return make_enum_names<RootCause>({{Healthy, "healthy"},
                                     {HashCollisions, "hash-collisions"},
                                     {SlowLink, "slow-link"},
                                     {SlowPcie, "slow-pcie"},
                                     {GpuDirectOff, "gpudirect-off"},
                                     {TcpFallback, "tcp-fallback"},
                                     {Loss, "loss"},
                                     {EcnOrPfc, "ecn-or-pfc"},
                                     {Placement, "placement"},
                                     {SharpOff, "sharp-off"},
                                     {RingOnly, "ring-only"}});
}

/// The comment on each enumerator gives the meaning of its severity, if it has one.
enum class FaultHypothesis {
  None,
  Collisions,           /// Severity: QP count.
  ScatteredCollisions,  /// Severity: QP count.
  SlowNic,              /// Severity: slowdown factor.
  SlowRail,             /// Severity: slowdown factor.
  SlowUplink,           /// Severity: slowdown factor.
  MissingNics,          /// Severity: remaining NICs per server.
  SlowPcie,             /// Severity: slowdown relative to the NIC rate.
  HostStaging,          /// Severity: slowdown relative to the server's host_rate.
  Sockets,              /// Severity: slowdown relative to tuned sockets.
  Corruption,           /// Severity: packet loss rate.
  NoPfc,                /// Severity: packet loss rate added to that of the probes.
  NoEcn,
  EarlyEcn,  /// Severity: divisor of the ECN thresholds.
  ScatteredPlacement,
  NoSwitchReduction,
  RingOnly
};

constexpr auto get_enum_names(FaultHypothesis /*unused*/) {
  using enum FaultHypothesis;
  return make_enum_names<FaultHypothesis>({{None, "none"},
                                           {Collisions, "collisions"},
                                           {ScatteredCollisions, "scattered-collisions"},
                                           {SlowNic, "slow-nic"},
                                           {SlowRail, "slow-rail"},
                                           {SlowUplink, "slow-uplink"},
                                           {MissingNics, "missing-nics"},
                                           {SlowPcie, "slow-pcie"},
                                           {HostStaging, "host-staging"},
                                           {Sockets, "sockets"},
                                           {Corruption, "corruption"},
                                           {NoPfc, "no-pfc"},
                                           {NoEcn, "no-ecn"},
                                           {EarlyEcn, "early-ecn"},
                                           {ScatteredPlacement, "scattered-placement"},
                                           {NoSwitchReduction, "no-switch-reduction"},
                                           {RingOnly, "ring-only"}});
}

struct ParameterizedHypothesis {
  FaultHypothesis fault = FaultHypothesis::None;
  double severity = 1;
};

RootCause to_root_cause(FaultHypothesis fault);
/// True if `fault` affects a single NIC or uplink, which a run on a subset of the cluster may not use.
constexpr bool is_localized_fault(FaultHypothesis fault) {
  return fault == FaultHypothesis::SlowNic || fault == FaultHypothesis::SlowUplink;
}
constexpr bool is_slow_link_fault(FaultHypothesis fault) {
  return is_localized_fault(fault) || fault == FaultHypothesis::SlowRail;
}
/// Returns the assumed relative model error of the log slowdown that is simulated for `fault`.
double get_effect_uncertainty(FaultHypothesis fault);

/// Congestion state in the simulation of a hypothesis.
struct LinkCongestionFlags {
  /// True if the fault slows a run, or if no run across the fabric was timed.
  bool has_effect = true;
  /// True if flows contend for links in the fault-free cluster.
  bool has_contention = false;
};

/// Assumed P(symptom | fault) when the entire cluster is inspected.
double get_symptom_likelihood(SymptomKind kind, FaultHypothesis fault, LinkCongestionFlags congestion);

}  // namespace fabricast::diagnose
