// The simulations that score a configuration: the user's jobs at full scale, or scaled down to fit the
// budget.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/dominant_operations.hpp"
#include "sim/packet_run_estimate.hpp"

namespace fabricast::tune {

/// A job or an operation whose time an evaluation case measures.
struct EvaluationMeasurement {
  std::string label;
  /// Weight in the suite's score. The weights in a suite sum to 1.
  double weight = 1;
  int gpu_count = 0;
  design::NetworkDesign network;
  /// The scaled and the full-scale message size of an operation; unset for a job.
  std::optional<std::pair<Bytes, Bytes>> scaled_and_full_sizes;
};

/// One simulation of a suite.
struct EvaluationCase {
  /// Owns the objects that `scenario`, `network` and `jobs` refer to.
  std::shared_ptr<const void> owner;
  const Scenario* scenario = nullptr;
  const design::Network* network = nullptr;
  std::span<const sim::PreparedJob> jobs;
  /// One measurement per job.
  std::vector<EvaluationMeasurement> measurements;
  /// Number of launches, on initially idle connections, for an operation of a training step; otherwise 0.
  int launch_count = 0;
  std::optional<int> data_class;
  sim::PacketRunEstimate packet_estimate;
  /// Estimated cost of one run in packets, and the part of it that does not depend on the configuration.
  double estimated_cost = 0;
  double fixed_cost = 0;
};

struct EvaluationSuite {
  sim::EngineKind engine = sim::EngineKind::Packet;
  bool is_full_scale = true;
  std::vector<EvaluationCase> cases;

  double estimate_cost() const;
  std::vector<EvaluationMeasurement> collect_measurements() const;
};

struct EvaluationPlan {
  EvaluationSuite search_suite;
  /// The scaled suite's operations at full message size, on the flow engine with congestion probes.
  std::optional<EvaluationSuite> probe_suite;
  /// The full-scale jobs; set if `search_suite` is scaled down and the budget covers
  /// kMinRunsForFullScaleValidation runs.
  std::optional<EvaluationSuite> full_scale_suite;
  /// Packet budget for kMinRunsForFullScaleValidation runs of `full_scale_suite`; set only if it exceeds the
  /// actual budget.
  std::optional<double> required_full_scale_budget;
  /// True if an operation was scaled below the first entry of kScalingStages, and may be too small to
  /// exercise congestion control.
  bool is_undersized = false;
};

/// Minimum number of search suite runs that the budget must cover; below it, tune_fabric() throws InputError.
constexpr double kMinSearchRunCount = 30;

/// Selects the search, probe and full-scale suites for `budget`, which is in packets. The search suite may
/// exceed `budget` if the jobs cannot be scaled down further.
EvaluationPlan build_evaluation_plan(const Scenario& scenario, const Fabric& fabric, double budget,
                                     const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::tune
