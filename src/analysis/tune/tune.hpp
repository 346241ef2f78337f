// The `tune` command: searches for the fabric settings that minimize job time on a given topology.
#pragma once

#include "analysis/tune/pattern_search.hpp"
#include "analysis/tune/roce_plan.hpp"
#include "analysis/tune/tuning_validation.hpp"

namespace fabricast::tune {

/// Simulation throughput of two cores, measured on congested RoCE. Converts a time budget to packets, so that
/// results do not depend on the machine.
constexpr double kTuningPacketsPerSecond = 1.5e6;

struct TuneRequest {
  Duration budget = seconds(60);
  /// Keys, or key prefixes, that the search must not change.
  std::vector<std::string> fixed_keys;
  /// Wall-clock limit. The search then stops, and its best configuration is still validated.
  std::optional<Duration> stop_after;
};

struct TunedChange : KeyChange {
  /// Relative slowdown if only `key` is reverted; set for a change made by the search.
  std::optional<double> revert_slowdown;
  /// The value used to measure `revert_slowdown`, if `value_before` would not pass `audit`.
  design::FabricValue revert_value;
};

struct TuneResult {
  std::string fabric;
  design::NetworkDesign network;

  std::vector<std::string> searched_keys;
  std::vector<BalancingOption> balancing_options;
  /// Relative slowdown of the best configuration of each other load balancing mode that was fully evaluated.
  std::map<LoadBalancing, double> mode_slowdowns;
  sim::EngineKind engine = sim::EngineKind::Packet;
  /// Measurements of the scaled-down search suite; empty if the search ran the jobs at full scale.
  std::vector<EvaluationMeasurement> scaled_measurements;
  std::vector<EvaluationMeasurement> probe_measurements;
  SeedRange search_seeds;
  int configuration_count = 0;
  int simulation_count = 0;
  Duration budget;
  /// Simulation cost spent, in packet equivalents.
  double total_packet_cost = 0;
  SearchStopReason stop_reason = SearchStopReason::Converged;

  /// Comparisons of the tuned fabric with the original. The last is the closest to full scale.
  std::vector<TuningValidation> validations;
  /// True if the last validation shows a gain and none shows a regression.
  bool has_significant_gain = false;
  /// Set if the search's best configuration failed validation on new seeds; its changes are then not applied.
  std::optional<TuningValidation> rejected_validation;
  std::vector<TunedChange> changes;
  /// The fabric with `changes` applied, under its original name.
  Fabric tuned_fabric;
  /// Switch and NIC parameters of `tuned_fabric`; set for RoCE with DCQCN.
  std::optional<RocePlan> roce_plan;
};

TuneResult tune_fabric(const Scenario& scenario, const Fabric& fabric, const TuneRequest& request,
                       const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::tune
