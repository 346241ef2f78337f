// The result of one job in one simulation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/job_executor.hpp"
#include "scenario/job.hpp"
#include "workload/job/multi_job_scheduler.hpp"
#include "workload/replay/replay_job.hpp"
#include "workload/serving/serving_result.hpp"
#include "workload/training/parallelism_config.hpp"

namespace fabricast::sim {

struct TrainingMetrics {
  std::string model_name;
  std::int64_t parameter_count = 0;
  workload::ParallelismConfig parallelism;
  /// Parallelism keys that the user left unset and that were selected automatically.
  std::vector<std::string> auto_selected_keys;
  Bytes memory_per_gpu;
  double tokens_per_second = 0;
  /// Model FLOPs utilization relative to the BF16 peak, regardless of the training precision.
  double mfu = 0;
};

struct ServingMetrics : workload::ServingResult {
  ServingSpec spec;
};

/// Quantiles of the flow completion time (FCT).
struct FctSummary {
  std::int64_t flow_count = 0;
  Duration median;
  Duration p99;
  Duration p999;
  Duration max;
};

struct TrafficMetrics {
  TrafficSpec spec;
  FctSummary fct_summary;
};

/// The kind-specific part of a job's result. Empty for an idle job and for a bare program.
using JobDetails = std::variant<std::monostate, TrainingMetrics, ServingMetrics, CollectiveSpec,
                                TrafficMetrics, workload::ReplayMetadata>;

struct JobSimulationResult {
  /// Mean time of one step, or of one run of a job without steps.
  Duration time;
  bool uses_fabric = false;
  std::vector<engine::CommunicatorSetTotals> communicator_sets;
  workload::IterationStats iteration_stats;
  /// Number of steps in one iteration; unset for a job that does not consist of steps.
  std::optional<int> steps_per_iteration;
  /// Tokens processed in `time`. Unset if unknown, or if a serving job meets its latency target at no rate.
  std::optional<double> token_count;
  JobDetails details;

  bool has_steps() const { return steps_per_iteration.has_value(); }

  // Each find_ accessor below returns null for a job of another kind.
  auto* find_training(this auto&& self) { return std::get_if<TrainingMetrics>(&self.details); }
  auto* find_serving(this auto&& self) { return std::get_if<ServingMetrics>(&self.details); }
  const CollectiveSpec* find_collective() const { return std::get_if<CollectiveSpec>(&details); }
  const TrafficMetrics* find_traffic() const { return std::get_if<TrafficMetrics>(&details); }
  const workload::ReplayMetadata* find_replay() const {
    return std::get_if<workload::ReplayMetadata>(&details);
  }
};

inline double compute_slowdown(Duration time, Duration baseline_time) {
  return baseline_time > Duration() ? time / baseline_time : 1;
}

/// Returns the time of `reference`, the same job in another run. If `job` is a serving job that meets its
/// latency target at no rate, `job.time` is based on peak throughput, so the returned time is rescaled to the
/// peak throughput of `reference`.
inline Duration get_comparable_time(const JobSimulationResult& job, const JobSimulationResult& reference) {
  const ServingMetrics* serving = job.find_serving();
  const ServingMetrics* reference_serving = reference.find_serving();
  if (serving == nullptr || serving->has_capacity() || !reference_serving->has_capacity())
    return reference.time;
  return reference.time *
         (reference_serving->tokens_per_second_within_target / reference_serving->peak_tokens_per_second);
}

/// Returns the mean of `get_time` over `results`.
Duration compute_mean_duration(const auto& results, auto get_time) {
  double sum = 0;
  for (const JobSimulationResult* result : results) sum += get_time(*result).to_double();
  return Duration::from_double(sum / static_cast<double>(results.size()));
}

}  // namespace fabricast::sim
