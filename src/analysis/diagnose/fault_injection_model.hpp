// Model of one run's cluster, which predicts collective times under injected faults.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "analysis/diagnose/fault_hypothesis.hpp"
#include "design/network_design.hpp"

namespace fabricast::diagnose {

/// An NCCL environment variable that a user can change for one run.
enum class NcclOverride { None, ManyQueuePairs, NoGpuDirect };
constexpr int kOverrideQpCount = 16;

struct BenchmarkCall {
  Collective collective = Collective::AllReduce;
  Bytes message_size;
  /// The call uses the first `rank_count` ranks of the run.
  int rank_count = 0;
  NcclOverride nccl_override = NcclOverride::None;
};

/// Predicted time of one call. It is averaged over kHashSeedCount seeds if path selection affects it, or over
/// kLossSeedCount seeds with packet loss.
struct PredictedTime {
  double log_seconds = 0;
  /// Standard deviation of `log_seconds` for a single real run.
  double log_stddev = 0;
  bool crosses_spines = false;
};

/// The severities at which a fault hypothesis is simulated, from mild to severe.
struct SeverityGrid {
  FaultHypothesis fault = FaultHypothesis::None;
  std::vector<double> severities;
  /// True if values between the listed severities are possible.
  bool is_continuous = false;
};

/// Settings observed in the logs and counters, which restrict the severity grids.
struct ObservedSettings {
  std::optional<int> qp_count;
  std::optional<int> nic_count;
  /// True if some run is an all-reduce, for which NCCL has faster algorithms than ring.
  bool has_all_reduce = false;
};

/// The reason why a root cause is impossible on a cluster.
enum class ExclusionReason { FabricUnused, NoEcnOrPfc, SingleSwitch, PacketSpraying, AlreadyConfigured };

/// A fault severity in physical units. Each member is set only for the faults listed in its comment.
struct FaultEffect {
  /// The remaining rate of a NIC (SlowNic, SlowRail), of a GPU (SlowPcie) or of a server (HostStaging,
  /// Sockets).
  Rate degraded_rate;
  /// EarlyEcn: the queue depth at which marking starts.
  Bytes ecn_threshold;
  /// Collisions and ScatteredCollisions: true if paths are static routes, and not hashed queue pairs.
  bool has_static_routes = false;
};

class FaultInjectionModel {
 public:
  /// The run uses `rank_count` of the scenario's GPUs. If `is_size_known` is false, the real cluster may be
  /// much larger.
  FaultInjectionModel(Scenario scenario, Fabric fabric, int rank_count, bool is_size_known,
                      Warnings& warnings);

  const Scenario& get_scenario() const { return scenario_; }
  const Fabric& get_fabric() const { return fabric_; }
  int get_rank_count() const { return rank_count_; }
  bool crosses_fabric() const { return rank_count_ > scenario_.cluster.server.scaleup_domain; }
  /// True if flows can contend for a link without any fault.
  bool has_link_contention() const;

  /// Returns one grid per fault that is possible on the cluster and not already part of its configuration.
  std::vector<SeverityGrid> build_severity_grids(const ObservedSettings& observed) const;
  /// Returns the reason to report if `cause` has no severity grid; nullopt for SharpOff and RingOnly.
  std::optional<ExclusionReason> get_exclusion_reason(RootCause cause) const;
  FaultEffect compute_fault_effect(const ParameterizedHypothesis& hypothesis) const;

  /// Returns the predicted time of each of `calls` under `hypothesis`; empty if the calls stall or the
  /// cluster cannot be built.
  std::vector<PredictedTime> predict_times(const ParameterizedHypothesis& hypothesis,
                                           std::span<const BenchmarkCall> calls, std::uint64_t seed) const;
  /// Predicts the time of `call` on the fault-free cluster with LoadBalancing::Adaptive.
  PredictedTime predict_without_hashing(const BenchmarkCall& call, std::uint64_t seed) const;
  /// Predicts the time of `call` on the fault-free cluster with NCCL's default algorithm, protocol, channels
  /// and buffers.
  PredictedTime predict_with_nccl_defaults(const BenchmarkCall& call, std::uint64_t seed) const;

 private:
  struct InjectedScenario;
  InjectedScenario inject_fault(const ParameterizedHypothesis& hypothesis, std::uint64_t seed) const;
  void inject_slow_links(const ParameterizedHypothesis& hypothesis, std::uint64_t seed,
                         Scenario& scenario) const;
  std::vector<PredictedTime> simulate_calls(const ParameterizedHypothesis& hypothesis,
                                            std::span<const BenchmarkCall> calls, std::uint64_t seed) const;
  std::vector<double> list_collision_qp_counts(const ObservedSettings& observed) const;
  int get_qp_count() const { return scenario_.nccl.ib_qps_per_connection.value_or(fabric_.qps); }
  Rate compute_degraded_pcie_rate(double slowdown) const;

  Scenario scenario_;
  Fabric fabric_;
  /// The catalog fabric without kernel bypass.
  std::optional<Fabric> socket_fabric_;
  int rank_count_;
  std::unique_ptr<design::Network> network_;
  /// A larger cluster over which the run may have been scattered; null if the cluster size is known.
  std::unique_ptr<design::Network> enclosing_network_;
  int enclosing_gpu_count_ = 0;
};

}  // namespace fabricast::diagnose
