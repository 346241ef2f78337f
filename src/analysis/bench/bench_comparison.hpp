// Compares a measured benchmark log with the simulated prediction.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/bench/bench.hpp"
#include "analysis/bench/bench_finding.hpp"
#include "config/scenario_loader.hpp"
#include "sim/tasks.hpp"

namespace fabricast::bench {

struct BenchComparisonRow {
  Bytes size;
  /// Measured time; for a bandwidth test, the time per message.
  Duration measured_time;
  Duration predicted_time;
  /// Bus bandwidth = bus_bandwidth_factor * size / time.
  double bus_bandwidth_factor = 1;
  /// The algorithm and protocol of the prediction; unset for a point-to-point test.
  std::optional<workload::AlgorithmSelection> selection;

  /// Returns `measured_time` / `predicted_time`, which exceeds 1 if the cluster is slower than predicted.
  double compute_slowdown() const { return measured_time / predicted_time; }
  Rate compute_bus_bandwidth(Duration time) const { return size / time * bus_bandwidth_factor; }
};

/// Comparison of one benchmark run, which is one table of the log.
struct BenchComparison {
  /// For example "all_reduce" or "ib_write_bw".
  std::string test_name;
  /// Cluster used for the prediction.
  Cluster cluster;
  std::string fabric;
  std::vector<BenchComparisonRow> rows;
  bool is_point_to_point = false;
  bool is_underperforming = false;
  std::vector<BenchFinding> findings;
  sim::EngineKind engine = sim::EngineKind::Flow;
};

struct BenchComparisonRequest {
  std::filesystem::path log_path;
  /// If set, selects only the runs that match `collective`, and is assumed for runs whose log names no
  /// collective.
  std::optional<Collective> collective;
  /// Scenario settings from the user. The GPU model, rank count and GPUs per node are inferred from the log
  /// if unset.
  config::ScenarioRequest scenario;
  std::string fabric;
};

std::vector<BenchComparison> compare_with_benchmark_log(const BenchComparisonRequest& request,
                                                        const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::bench
