// Measures a serving job's transfers on an engine, and simulates its queues with the measured times.
//
// One sender first runs each transfer type without contention, at each of its `sample_token_counts`. Then,
// for one measurement window, all senders repeat their transfers at the job's load, each with a random phase
// and concurrently with any other fabric traffic. The measured slowdown scales the times of all sizes.
// Further windows follow while the job keeps running.
//
// The queue model uses one speed for all replicas of a pool, so the senders' times are averaged. If any
// sender is a straggler (see kStragglerTimeFactor), the job is also evaluated without the stragglers'
// replicas, and the higher throughput is reported.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/random.hpp"
#include "workload/job/work_source.hpp"
#include "workload/serving/serving_job.hpp"
#include "workload/serving/transfer_jobs.hpp"

namespace fabricast::workload {

struct ServingSimulatorOptions {
  int first_rank = 0;
  /// Window length, in periods of the most frequent transfer.
  int period_count = 1;
  /// If true, compute time is also measured, because some GPUs may be slow.
  bool measure_compute = false;
  /// If set, the last sender is also measured without contention, in case the first sender has a slow link.
  bool may_have_slow_links = false;
};

/// The fraction of the job's GPU time that one pool spends in one transfer type across the fabric.
struct TransferTimeFraction {
  ServingTransfer transfer;
  double time_fraction = 0;
};

class ServingSimulator {
 public:
  /// `job` must outlive the simulator, and the simulator must outlive the run.
  ServingSimulator(const ServingJob& job, const ServingSimulatorOptions& options);

  /// Returns the source of the next measurement window. Only one window may run at a time.
  std::unique_ptr<WorkSource> create_next_window();

  /// Returns the result of the plan with the higher throughput. compute_result() and
  /// compute_transfer_fractions() require a completed window.
  ServingResult compute_result() const;
  std::vector<TransferTimeFraction> compute_transfer_fractions() const;

 private:
  class MeasurementWindow;

  struct SenderTimes {
    Duration busy_time;
    double call_count = 0;

    double compute_mean_seconds() const { return to_seconds(busy_time) / call_count; }
  };
  /// A set of replica indices for each pool.
  using ReplicaSets = std::vector<std::set<int>>;
  struct TransferMeasurement {
    const ServingPlan* plan;
    /// The measured transfer; null for a compute measurement.
    const PeriodicTransfer* periodic;
    int pool_index = 0;
    /// Uncontended transfer times of the first and the last sender.
    TimeCurve first_sender_curve;
    TimeCurve last_sender_curve;
    /// Times under load, by sender index.
    std::map<int, SenderTimes> times_by_sender;

    int get_sender_count() const;
    int get_replica_index(int sender) const;
    const TimeCurve& get_faster_sender_curve() const;
    /// Returns the mean transfer time of the senders outside `excluded_replicas`, or zero if none of them has
    /// sent.
    double compute_mean_seconds(const std::set<int>& excluded_replicas = {}) const;
  };

  const TransferJob& get_transfer_job(std::size_t measurement_index, int sender, double token_count,
                                      int repeat_count);
  std::vector<TransferTimes> compute_transfer_times(const ServingPlan& plan,
                                                    const ReplicaSets& excluded_replicas) const;
  ReplicaSets find_stragglers(const ServingPlan& plan) const;
  /// Returns the result of `plan` without its straggler replicas, or nullopt if there are no stragglers or
  /// all replicas of a pool are stragglers.
  std::optional<ServingResult> compute_result_without_stragglers(const ServingPlan& plan) const;
  /// Returns the highest-throughput result of `plan` as given, with its pools rebalanced for the measured
  /// times, or without its stragglers.
  ServingResult compute_plan_result(const ServingPlan& plan) const;

  const ServingJob& job_;
  ServingSimulatorOptions options_;
  std::vector<TransferMeasurement> measurements_;
  std::map<std::tuple<std::size_t, int, double, int>, TransferJob> transfer_job_cache_;
  Random random_{0, "serving phases"};
  int window_count_ = 0;
};

}  // namespace fabricast::workload
