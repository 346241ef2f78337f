#include "workload/serving/batching.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <queue>

#include "base/random.hpp"
#include "workload/serving/fluid_batching.hpp"

namespace fabricast::workload {
namespace {

/// Maximum number of tensor-parallel groups simulated; more would increase the run time with little effect on
/// the result.
constexpr int kMaxSimulatedGroups = 16;
constexpr double kMinRequestCount = 4000;
constexpr double kMaxRequestCount = 40000;
constexpr double kBatchTurnoverCount = 6;
/// Fraction of the requests that runs first, as an unmeasured warm-up.
constexpr double kWarmUpRequestFraction = 0.25;

int count_simulated_groups(const PoolLayout& layout) {
  return std::min(layout.get_group_count(), kMaxSimulatedGroups);
}

class BatchingSimulator {
 public:
  BatchingSimulator(const Replica& replica, const TransferTimes& times,
                    std::span<const ServingRequest> requests, double rate)
      : replica_(replica),
        spec_(*replica.spec),
        transfer_times_(times),
        requests_(requests),
        role_(replica.layout.role),
        groups_(count_simulated_groups(replica.layout)),
        pool_group_count_(1.0 * replica.layout.replica_count * replica.layout.pp *
                          replica.layout.get_group_count()),
        mean_interarrival_time_(pool_group_count_ / count_simulated_groups(replica.layout) / rate),
        first_measured_index_(std::llround(kWarmUpRequestFraction * static_cast<double>(requests.size()))),
        unfinished_request_count_(std::ssize(requests)) {
    result_.first_token_times.resize(requests.size());
    result_.per_token_times.reserve(requests.size());
    initialize_batches(estimate_steady_decodes(replica, times, rate / pool_group_count_));
  }

  BatchingResult run() {
    while (unfinished_request_count_ > 0) run_iteration();
    const auto group_count = static_cast<double>(groups_.size());
    const double tokens_per_request =
        role_ == PoolRole::Prefill
            ? compute_request_mean([&](const ServingRequest& request) {
                return request.input_token_count - count_cached_tokens(request);
              })
            : compute_request_mean([&](const ServingRequest& request) {
                return count_decode_steps(role_, request.output_token_count) + (role_ == PoolRole::Combined);
              });
    result_.requests_per_second = totals_.served_token_count / tokens_per_request /
                                  (totals_.busy_time + totals_.idle_time) * pool_group_count_ / group_count;
    result_.iteration_time = Seconds(totals_.busy_time / totals_.iteration_count);
    result_.iteration_period = Seconds((totals_.busy_time + totals_.idle_time) / totals_.iteration_count);
    result_.mean_batch_size = totals_.request_count / totals_.iteration_count / group_count;
    result_.mean_token_count = totals_.token_count / totals_.iteration_count / group_count;
    return std::move(result_);
  }

 private:
  struct ActiveRequest {
    /// Index in arrival order; negative for the requests of the initial batches.
    std::int64_t request_index = -1;
    ServingRequest request;
    int group_index = 0;
    double arrival_time = 0;
    /// Number of prompt tokens that are in the KV cache.
    int prefilled_token_count = 0;
    double first_token_time = 0;
    std::int64_t last_iteration = 0;

    bool operator>(const ActiveRequest& other) const { return last_iteration > other.last_iteration; }
  };

  struct GroupState {
    int request_count = 0;
    double reserved_kv_tokens = 0;
    double decode_count = 0;
    double decode_key_count = 0;
    double link_idle_time = 0;
    ServingBatch batch;
  };

  struct IterationTotals {
    double iteration_count = 0;
    double busy_time = 0;
    double idle_time = 0;
    double served_token_count = 0;
    double request_count = 0;
    double token_count = 0;
  };

  double compute_request_mean(auto metric) const {
    double sum = 0;
    for (const ServingRequest& request : requests_) sum += metric(request);
    return sum / static_cast<double>(requests_.size());
  }

  const ServingRequest& get_request(std::int64_t request_index) const {
    return requests_[request_index % std::ssize(requests_)];
  }
  bool is_measured(std::int64_t request_index) const {
    return request_index >= first_measured_index_ &&
           request_index < first_measured_index_ + std::ssize(requests_);
  }
  int count_cached_tokens(const ServingRequest& request) const {
    return static_cast<int>(request.input_token_count * spec_.prefix_cache_hit_rate);
  }
  int count_request_decode_steps(const ServingRequest& request) const {
    return static_cast<int>(count_decode_steps(role_, request.output_token_count));
  }
  double compute_kv_reservation(const ServingRequest& request) const {
    return compute_mean_kv_tokens(role_, request.input_token_count, request.output_token_count);
  }

  /// Initialises the batches to the steady-state distribution: requests are sampled in proportion to their
  /// output length, at a uniformly random decode step.
  void initialize_batches(double decode_count) {
    Random random(0, "first batch");
    const double spacing = compute_request_mean([&](const ServingRequest& request) {
                             return count_request_decode_steps(request);
                           }) *
                           4;
    const auto count = static_cast<int>(decode_count * static_cast<double>(groups_.size()));
    std::int64_t request_index = 0;
    double step = 0;
    for (int index = 0; index < count && spacing > 0; ++index) {
      for (step += spacing; step >= count_request_decode_steps(get_request(request_index)); ++request_index)
        step -= count_request_decode_steps(get_request(request_index));
      const ActiveRequest active{-1, get_request(request_index), index % static_cast<int>(groups_.size())};
      if (!has_capacity(groups_[active.group_index], active.request)) continue;
      reserve_capacity(active);
      begin_decoding(active, random.sample_index(count_request_decode_steps(active.request)));
    }
  }

  bool has_capacity(const GroupState& group, const ServingRequest& request) const {
    return group.request_count == 0 ||
           (group.request_count < replica_.get_max_request_count() &&
            group.batch.token_count < replica_.layout.batch_tokens &&
            group.reserved_kv_tokens + compute_kv_reservation(request) <= replica_.get_kv_tokens_per_batch());
  }

  void reserve_capacity(const ActiveRequest& active) {
    ++groups_[active.group_index].request_count;
    groups_[active.group_index].reserved_kv_tokens += compute_kv_reservation(active.request);
  }

  void begin_decoding(ActiveRequest active, int completed_step_count) {
    GroupState& group = groups_[active.group_index];
    ++group.decode_count;
    group.decode_key_count += active.request.input_token_count + completed_step_count;
    active.last_iteration =
        iteration_count_ + count_request_decode_steps(active.request) - completed_step_count;
    decoding_requests_.push(active);
  }

  void finish_request(const ActiveRequest& active) {
    --groups_[active.group_index].request_count;
    groups_[active.group_index].reserved_kv_tokens -= compute_kv_reservation(active.request);
    if (is_measured(active.request_index)) --unfinished_request_count_;
  }

  void prefill_chunk(ActiveRequest& active) {
    ServingBatch& batch = groups_[active.group_index].batch;
    const int token_budget = std::max(1, replica_.layout.batch_tokens - static_cast<int>(batch.token_count));
    const int chunk_size =
        std::min(token_budget, active.request.input_token_count - active.prefilled_token_count);
    batch.add_prompt(chunk_size, active.prefilled_token_count);
    active.prefilled_token_count += chunk_size;
  }

  /// Admits the request at the head of the queue to the next group with capacity, in round-robin order.
  /// Returns false if no group has capacity.
  bool admit_next_request() {
    const ServingRequest& next = get_request(admitted_request_count_);
    const int group_count = static_cast<int>(groups_.size());
    for (int attempt_count = 0; !has_capacity(groups_[next_group_index_], next);
         next_group_index_ = (next_group_index_ + 1) % group_count) {
      if (++attempt_count == group_count) return false;
    }
    ActiveRequest active{admitted_request_count_++, next, next_group_index_, next_arrival_time_,
                         count_cached_tokens(next), now_};
    next_group_index_ = (next_group_index_ + 1) % group_count;
    next_arrival_time_ += get_request(admitted_request_count_).interarrival_time * mean_interarrival_time_;
    reserve_capacity(active);
    if (role_ == PoolRole::Decode) {
      record_first_token(active, now_);
      begin_decoding(active, 0);
      groups_[active.group_index].batch.add_decodes(1, next.input_token_count);
    } else {
      prefill_chunk(prefilling_requests_.emplace_back(active));
    }
    return true;
  }

  void record_first_token(const ActiveRequest& active, double time) {
    if (is_measured(active.request_index))
      result_.first_token_times[active.request_index - first_measured_index_] = time - active.arrival_time;
  }

  void finish_prefill(ActiveRequest active) {
    active.first_token_time = now_;
    if (role_ == PoolRole::Prefill) {
      double& link_idle_time = groups_[active.group_index].link_idle_time;
      active.first_token_time = link_idle_time =
          std::max(link_idle_time, now_) +
          transfer_times_[ServingTransfer::Kv].interpolate(active.request.input_token_count).count();
    }
    record_first_token(active, active.first_token_time);
    count_request_decode_steps(active.request) > 0 ? begin_decoding(active, 0) : finish_request(active);
  }

  /// Returns the number of iterations to simulate in one step. Consecutive decode-only iterations can be
  /// merged because they differ only in their key count.
  std::int64_t count_mergeable_iterations(const ServingBatch& max_batch, double mean_tokens,
                                          bool queue_blocked) const {
    if (!prefilling_requests_.empty()) return 1;
    const std::int64_t iterations_until_completion =
        decoding_requests_.top().last_iteration - iteration_count_;
    if (queue_blocked || iterations_until_completion == 1) return iterations_until_completion;
    const double iterations_until_arrival =
        (next_arrival_time_ - now_) /
        compute_iteration_time(replica_, transfer_times_, max_batch, mean_tokens).count();
    return static_cast<std::int64_t>(std::clamp(std::ceil(iterations_until_arrival), 1.0,
                                                static_cast<double>(iterations_until_completion)));
  }

  void run_iteration() {
    const std::int64_t admitted_before = admitted_request_count_;
    const double idle_time = prefilling_requests_.empty() && decoding_requests_.empty()
                                 ? std::max(0.0, next_arrival_time_ - now_)
                                 : 0;
    if (idle_time > 0) now_ = next_arrival_time_;
    for (GroupState& group : groups_) {
      group.batch = {};
      group.batch.add_decodes(group.decode_count, group.decode_key_count);
    }
    for (ActiveRequest& active : prefilling_requests_) prefill_chunk(active);
    bool blocked = false;
    while (next_arrival_time_ <= now_ && !blocked) blocked = !admit_next_request();

    ServingBatch max_batch;
    IterationTotals totals{.idle_time = idle_time};
    for (const GroupState& group : groups_) {
      max_batch.merge_fieldwise_max(group.batch);
      totals.token_count += group.batch.token_count;
      totals.request_count += group.request_count;
      totals.served_token_count +=
          role_ == PoolRole::Prefill ? group.batch.prompt_token_count : group.decode_count;
    }
    const double mean_tokens = totals.token_count / static_cast<double>(groups_.size());
    const std::int64_t count = count_mergeable_iterations(max_batch, mean_tokens, blocked);
    totals.iteration_count = static_cast<double>(count);
    max_batch.decode_key_count += max_batch.decode_count * (totals.iteration_count - 1) / 2;
    totals.busy_time = compute_iteration_time(replica_, transfer_times_, max_batch, mean_tokens).count() *
                       totals.iteration_count;
    now_ += totals.busy_time;
    iteration_count_ += count;
    for (GroupState& group : groups_) group.decode_key_count += group.decode_count * totals.iteration_count;

    finish_decodes();
    const int first_token_count = finish_prefills();
    if (role_ == PoolRole::Combined) totals.served_token_count += first_token_count;
    if (admitted_request_count_ > first_measured_index_ &&
        admitted_before < first_measured_index_ + std::ssize(requests_))
      accumulate_totals(totals);
  }

  void finish_decodes() {
    for (; !decoding_requests_.empty() && decoding_requests_.top().last_iteration == iteration_count_;
         decoding_requests_.pop()) {
      const ActiveRequest& active = decoding_requests_.top();
      --groups_[active.group_index].decode_count;
      groups_[active.group_index].decode_key_count -=
          active.request.input_token_count + count_request_decode_steps(active.request);
      if (is_measured(active.request_index))
        result_.per_token_times.push_back((now_ - active.first_token_time) /
                                          count_request_decode_steps(active.request));
      finish_request(active);
    }
  }

  int finish_prefills() {
    const auto is_prefilled = [](const ActiveRequest& active) {
      return active.prefilled_token_count == active.request.input_token_count;
    };
    for (const ActiveRequest& active : prefilling_requests_) {
      if (is_prefilled(active)) finish_prefill(active);
    }
    return static_cast<int>(std::erase_if(prefilling_requests_, is_prefilled));
  }

  void accumulate_totals(const IterationTotals& increment) {
    totals_.iteration_count += increment.iteration_count;
    totals_.busy_time += increment.busy_time;
    totals_.idle_time += increment.idle_time;
    for (double IterationTotals::* field : {&IterationTotals::served_token_count,
                                            &IterationTotals::request_count, &IterationTotals::token_count})
      totals_.*field += increment.*field * increment.iteration_count;
  }

  const Replica& replica_;
  const ServingSpec& spec_;
  const TransferTimes& transfer_times_;
  std::span<const ServingRequest> requests_;
  PoolRole role_;
  std::vector<GroupState> groups_;
  double pool_group_count_;
  double mean_interarrival_time_;
  std::int64_t first_measured_index_;
  std::int64_t unfinished_request_count_;

  // Current simulated time. Times are floating-point seconds because an idle pool's run may span years.
  double now_ = 0;
  /// Arrival time of the request at the head of the queue.
  double next_arrival_time_ = 0;
  std::int64_t admitted_request_count_ = 0;
  std::int64_t iteration_count_ = 0;
  int next_group_index_ = 0;
  std::vector<ActiveRequest> prefilling_requests_;
  std::priority_queue<ActiveRequest, std::vector<ActiveRequest>, std::greater<>> decoding_requests_;
  IterationTotals totals_;
  BatchingResult result_;
};

}  // namespace

std::vector<ServingRequest> generate_replica_requests(const Replica& replica) {
  const PoolLayout& layout = replica.layout;
  const double count =
      std::clamp(kBatchTurnoverCount * compute_max_decodes(replica) * count_simulated_groups(layout),
                 kMinRequestCount, kMaxRequestCount);
  const int queue_count =
      layout.replica_count * layout.pp * layout.get_group_count() / count_simulated_groups(layout);
  return sample_requests(*replica.spec, static_cast<int>(count), queue_count);
}

BatchingResult run_batching(const Replica& replica, const TransferTimes& times,
                            std::span<const ServingRequest> requests, double rate) {
  return BatchingSimulator(replica, times, requests, rate).run();
}

}  // namespace fabricast::workload
