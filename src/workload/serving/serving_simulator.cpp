#include "workload/serving/serving_simulator.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace fabricast::workload {
namespace {

constexpr Duration kComputeSampleDuration = microseconds(1000);
/// Maximum base-2 logarithm of the burst size. Later windows send bursts of 4, 16 and then 64 transfers with
/// longer idle times, for the same load with fewer events.
constexpr int kMaxBurstDoublings = 6;
/// Maximum factor by which the analytic model may underestimate the capacity of a domain-local plan.
constexpr double kMaxAnalyticErrorFactor = 1.3;
/// A sender is a straggler if its mean time exceeds the median sender's by this factor. Below it, removing
/// the replica would reduce throughput.
constexpr double kStragglerTimeFactor = 1.5;

}  // namespace

class ServingSimulator::MeasurementWindow final : public WorkSource {
 public:
  MeasurementWindow(ServingSimulator& simulator, int window_index)
      : simulator_(simulator), burst_size_(1 << std::min(2 * window_index, kMaxBurstDoublings)) {
    for (std::size_t index = 0; window_index == 0 && index < simulator.measurements_.size(); ++index) {
      const TransferMeasurement& measurement = simulator.measurements_[index];
      if (measurement.periodic == nullptr) continue;
      std::set<int> senders{0};
      if (simulator.options_.may_have_slow_links) senders.insert(measurement.get_sender_count() - 1);
      for (const int sender : senders) {
        for (const double token_count : measurement.periodic->sample_token_counts)
          calls_.push_back({index, sender, token_count});
      }
    }
    uncontended_call_count_ = calls_.size();
  }

  void start(WorkSubmitter& submitter) override {
    uncontended_call_count_ > 0 ? launch_call(0, submitter) : start_load_phase(submitter);
  }

  void on_complete(RequestId request_id, WorkSubmitter& submitter) override {
    const auto index = static_cast<std::size_t>(request_id.get_index());
    const std::optional<Time> start_time = std::exchange(calls_[index].start_time, std::nullopt);
    if (!start_time) return launch_call(index, submitter);
    TransferMeasurement& measurement = simulator_.measurements_[calls_[index].measurement_index];
    const Duration time = submitter.get_time() - *start_time;
    if (index < uncontended_call_count_) {
      TimeCurve& curve =
          calls_[index].sender_index == 0 ? measurement.first_sender_curve : measurement.last_sender_curve;
      curve.add_point(calls_[index].token_count, Seconds(to_seconds(time)));
      return index + 1 < uncontended_call_count_ ? launch_call(index + 1, submitter)
                                                 : start_load_phase(submitter);
    }
    SenderTimes& sender_times = measurement.times_by_sender[calls_[index].sender_index];
    sender_times.busy_time += time;
    sender_times.call_count += burst_size_;
    if (measurement.periodic != nullptr)
      schedule_call(sample_idle_time(*measurement.periodic), index, submitter);
  }

 private:
  struct TransferCall {
    std::size_t measurement_index = 0;
    int sender_index = 0;
    double token_count = 0;
    /// Start time of the transfer in progress; unset while the sender is idle.
    std::optional<Time> start_time;
  };

  void launch_call(std::size_t index, WorkSubmitter& submitter) {
    TransferCall& call = calls_[index];
    call.start_time = submitter.get_time();
    const TransferJob& job =
        simulator_.get_transfer_job(call.measurement_index, call.sender_index, call.token_count, burst_size_);
    submitter.launch_job(job.job, simulator_.options_.first_rank + job.first_rank,
                         RequestId(static_cast<int>(index)));
  }

  void schedule_call(Duration delay, std::size_t index, WorkSubmitter& submitter) const {
    if (submitter.get_time() + delay < end_time_)
      submitter.set_timer(delay, RequestId(static_cast<int>(index)));
  }

  /// Returns the idle time after a burst of `periodic`: constant for per-layer transfers, and exponentially
  /// distributed for KV cache transfers, which follow random request arrivals.
  Duration sample_idle_time(const PeriodicTransfer& periodic) const {
    const double random_factor = periodic.transfer_kind == ServingTransfer::Kv
                                     ? -std::log(1 - simulator_.random_.sample_uniform())
                                     : 1;
    return periodic.idle_time * (burst_size_ * random_factor);
  }

  void start_load_phase(WorkSubmitter& submitter) {
    std::optional<Duration> min_period;
    for (const PeriodicTransfer& periodic : simulator_.job_.primary_plan.periodic_transfers) {
      if (periodic.crosses_fabric)
        min_period = std::min(periodic.period, min_period.value_or(periodic.period));
    }
    end_time_ = submitter.get_time() +
                min_period.value_or(Duration()) * (simulator_.options_.period_count * burst_size_);
    for (std::size_t index = 0; index < simulator_.measurements_.size(); ++index)
      start_senders(index, submitter);
  }

  void start_senders(std::size_t index, WorkSubmitter& submitter) {
    const TransferMeasurement& measurement = simulator_.measurements_[index];
    const PeriodicTransfer* periodic = measurement.periodic;
    const bool under_load =
        periodic != nullptr && periodic->crosses_fabric && measurement.plan == &simulator_.job_.primary_plan;
    if (!under_load && (periodic != nullptr || !measurement.times_by_sender.empty())) return;
    for (int sender = 0; sender < measurement.get_sender_count(); ++sender) {
      calls_.push_back({index, sender, periodic != nullptr ? periodic->token_count : 0});
      // Ignore `end_time_` for the first transfer of sender 0, or of every sender if `may_have_slow_links`,
      // so that infrequent transfers are also measured.
      if (periodic == nullptr || (sender == 0 && measurement.times_by_sender.empty())) {
        launch_call(calls_.size() - 1, submitter);
      } else if (const Duration phase =
                     periodic->period * (burst_size_ * simulator_.random_.sample_uniform());
                 simulator_.options_.may_have_slow_links && !measurement.times_by_sender.contains(sender)) {
        submitter.set_timer(phase, RequestId(static_cast<int>(calls_.size() - 1)));
      } else {
        schedule_call(phase, calls_.size() - 1, submitter);
      }
    }
  }

  ServingSimulator& simulator_;
  int burst_size_;
  /// The uncontended calls, which run sequentially, followed by one call per sender.
  std::vector<TransferCall> calls_;
  std::size_t uncontended_call_count_ = 0;
  Time end_time_;
};

int ServingSimulator::TransferMeasurement::get_sender_count() const {
  return periodic != nullptr ? count_senders(plan->pools, pool_index, periodic->transfer_kind)
                             : plan->pools[pool_index].replica.layout.replica_count;
}

int ServingSimulator::TransferMeasurement::get_replica_index(int sender) const {
  return sender / (get_sender_count() / plan->pools[pool_index].replica.layout.replica_count);
}

const TimeCurve& ServingSimulator::TransferMeasurement::get_faster_sender_curve() const {
  const double max_token_count = periodic->sample_token_counts.back();
  const Seconds last_sender_time = last_sender_curve.interpolate(max_token_count);
  return last_sender_time > Seconds() && last_sender_time < first_sender_curve.interpolate(max_token_count)
             ? last_sender_curve
             : first_sender_curve;
}

/// Senders are weighted equally: a slow sender completes fewer calls, so a mean over calls would underweight
/// it.
double ServingSimulator::TransferMeasurement::compute_mean_seconds(
    const std::set<int>& excluded_replicas) const {
  double sum = 0;
  int count = 0;
  for (const auto& [sender, sender_times] : times_by_sender) {
    if (excluded_replicas.contains(get_replica_index(sender))) continue;
    sum += sender_times.compute_mean_seconds();
    ++count;
  }
  return count == 0 ? 0 : sum / count;
}

ServingSimulator::ServingSimulator(const ServingJob& job, const ServingSimulatorOptions& options)
    : job_(job), options_(options) {
  for (const ServingPlan* plan : {&job.primary_plan, &job.domain_local_plan}) {
    for (const PeriodicTransfer& periodic : plan->periodic_transfers)
      measurements_.push_back({plan, &periodic, periodic.pool_index});
    for (int pool = 0; options.measure_compute && pool < std::ssize(plan->pools); ++pool)
      measurements_.push_back({plan, nullptr, pool});
  }
}

std::unique_ptr<WorkSource> ServingSimulator::create_next_window() {
  return std::make_unique<MeasurementWindow>(*this, window_count_++);
}

const TransferJob& ServingSimulator::get_transfer_job(std::size_t measurement_index, int sender,
                                                      double token_count, int repeat_count) {
  const auto [entry, inserted] =
      transfer_job_cache_.try_emplace({measurement_index, sender, token_count, repeat_count});
  if (const TransferMeasurement& measurement = measurements_[measurement_index]; inserted) {
    entry->second =
        measurement.periodic != nullptr
            ? make_transfer_job(measurement.plan->pools, measurement.pool_index,
                                measurement.periodic->transfer_kind, sender, token_count, repeat_count)
            : make_compute_job(measurement.plan->pools, measurement.pool_index, sender,
                               kComputeSampleDuration);
  }
  return entry->second;
}

std::vector<TransferTimes> ServingSimulator::compute_transfer_times(
    const ServingPlan& plan, const ReplicaSets& excluded_replicas) const {
  std::vector<TransferTimes> times(plan.pools.size());
  for (const TransferMeasurement& measurement : measurements_) {
    if (measurement.plan != &plan) continue;
    const double loaded_time = measurement.compute_mean_seconds(excluded_replicas[measurement.pool_index]);
    if (measurement.periodic == nullptr) {
      times[measurement.pool_index].compute_slowdown = loaded_time / to_seconds(kComputeSampleDuration);
      continue;
    }
    TimeCurve& curve = times[measurement.pool_index][measurement.periodic->transfer_kind] =
        measurement.get_faster_sender_curve();
    if (const double uncontended_time = curve.interpolate(measurement.periodic->token_count).count();
        loaded_time > 0 && uncontended_time > 0)
      curve.scale_times(loaded_time / uncontended_time);
  }
  return times;
}

ServingSimulator::ReplicaSets ServingSimulator::find_stragglers(const ServingPlan& plan) const {
  ReplicaSets stragglers(plan.pools.size());
  for (const TransferMeasurement& measurement : measurements_) {
    if (measurement.plan != &plan || measurement.times_by_sender.empty()) continue;
    std::vector<double> times;
    times.reserve(measurement.times_by_sender.size());
    for (const auto& [sender, sender_times] : measurement.times_by_sender)
      times.push_back(sender_times.compute_mean_seconds());
    std::ranges::sort(times);
    // Use the lower median, so that one of two senders can be a straggler.
    const double median_time = times[(times.size() - 1) / 2];
    for (const auto& [sender, sender_times] : measurement.times_by_sender) {
      if (sender_times.compute_mean_seconds() > median_time * kStragglerTimeFactor)
        stragglers[measurement.pool_index].insert(measurement.get_replica_index(sender));
    }
  }
  return stragglers;
}

std::optional<ServingResult> ServingSimulator::compute_result_without_stragglers(
    const ServingPlan& plan) const {
  const ReplicaSets stragglers = find_stragglers(plan);
  if (std::ranges::all_of(stragglers, &std::set<int>::empty)) return std::nullopt;
  Deployment remaining_pools;
  int drained_count = 0;
  for (std::size_t pool = 0; pool < plan.pools.size(); ++pool) {
    Replica replica = plan.pools[pool].replica;
    const auto count = static_cast<int>(stragglers[pool].size());
    if (count == replica.layout.replica_count) return std::nullopt;
    replica.layout.replica_count -= count;
    drained_count += count;
    remaining_pools.emplace_back(replica);
  }
  ServingResult result = compute_serving_result(remaining_pools, compute_transfer_times(plan, stragglers));
  result.drained_replica_count = drained_count;
  return result;
}

ServingResult ServingSimulator::compute_plan_result(const ServingPlan& plan) const {
  const std::vector<TransferTimes> times = compute_transfer_times(plan, ReplicaSets(plan.pools.size()));
  ServingResult best = compute_serving_result(plan.pools, times);
  const auto update_best = [&](const ServingResult& other) {
    if (other.tokens_per_second_within_target > best.tokens_per_second_within_target) best = other;
  };
  if (const Deployment other = rebalance_pools(plan.pools, plan.split, times); !other.empty())
    update_best(compute_serving_result(other, times));
  if (const std::optional<ServingResult> other = compute_result_without_stragglers(plan)) update_best(*other);
  return best;
}

ServingResult ServingSimulator::compute_result() const {
  ServingResult primary = compute_plan_result(job_.primary_plan);
  if (job_.domain_local_plan.pools.empty() ||
      primary.requests_per_second_within_target >
          job_.domain_local_plan.estimated_capacity * kMaxAnalyticErrorFactor)
    return primary;
  ServingResult domain_local = compute_plan_result(job_.domain_local_plan);
  domain_local.avoids_fabric = true;
  return std::ranges::max(primary, domain_local, {}, &ServingResult::tokens_per_second_within_target);
}

std::vector<TransferTimeFraction> ServingSimulator::compute_transfer_fractions() const {
  std::vector<TransferTimeFraction> fractions;
  for (const TransferMeasurement& measurement : measurements_) {
    if (measurement.periodic == nullptr || measurement.times_by_sender.empty()) continue;
    const double transfer_time = measurement.compute_mean_seconds();
    const double weight =
        static_cast<double>(measurement.plan->pools[measurement.pool_index].replica.layout.get_gpu_count()) /
        count_deployment_gpus(measurement.plan->pools);
    fractions.push_back(
        {measurement.periodic->transfer_kind,
         weight * transfer_time / (transfer_time + to_seconds(measurement.periodic->idle_time))});
  }
  return fractions;
}

}  // namespace fabricast::workload
