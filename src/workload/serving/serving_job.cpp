#include "workload/serving/serving_job.hpp"

#include <algorithm>
#include <cmath>

#include "workload/serving/serving_validation.hpp"

namespace fabricast::workload {
namespace {

constexpr double kCapacitySearchTolerance = 0.03;
/// Minimum idle time between transfers, as a fraction of the period, even for a saturated sender.
constexpr double kMinIdleFraction = 0.05;
/// Maximum idle time between transfers. A less frequent transfer adds negligible load, and waiting for it
/// would lengthen the run.
constexpr Seconds kMaxTransferIdleTime(1);

/// Returns true if any of `range_count` consecutive ranges of `range_size` ranks from `first_rank` spans two
/// domains.
bool has_cross_domain_range(int first_rank, int range_size, int range_count, int domain_size) {
  for (int range_index = 0; range_index < range_count; ++range_index, first_rank += range_size) {
    if (first_rank / domain_size != (first_rank + range_size - 1) / domain_size) return true;
  }
  return false;
}

/// Mean size and frequency of one sender's transfers.
struct TransferDemand {
  double token_count = 0;
  double transfers_per_second = 0;
};

TransferDemand compute_transfer_demand(const Replica& replica, ServingTransfer transfer,
                                       const BatchingResult& result) {
  const Model& model = replica.spec->model;
  // All stages run concurrently, so a replica's transfer frequency equals that of one batch.
  const double iteration_rate = 1 / result.iteration_period.count();
  if (transfer == ServingTransfer::Pp) return {result.mean_token_count, iteration_rate * replica.layout.pp};
  if (transfer == ServingTransfer::Tp)
    return {
        result.mean_token_count,
        iteration_rate * (2 * model.layers - (replica.uses_dispatch() ? model.get_sparse_layer_count() : 0))};
  const int sub_batch_count = replica.uses_two_batch_overlap ? 2 : 1;
  return {result.mean_token_count / sub_batch_count,
          iteration_rate * model.get_sparse_layer_count() * sub_batch_count};
}

/// Returns `periodic` with `token_count` set to the sample nearest to `demand.token_count`, and with an
/// `idle_time` and `period` that preserve the token rate of `demand`.
PeriodicTransfer make_periodic_transfer(PeriodicTransfer periodic, const TransferDemand& demand,
                                        const TimeCurve& estimated_times) {
  const double mean_token_count = std::max(1.0, demand.token_count);
  periodic.token_count = std::ranges::min(periodic.sample_token_counts, {}, [&](double token_count) {
    return std::abs(std::log(token_count / mean_token_count));
  });
  const Seconds period(periodic.token_count / mean_token_count / demand.transfers_per_second);
  const Seconds idle_time =
      std::max(period * kMinIdleFraction, period - estimated_times.interpolate(mean_token_count) *
                                                       (periodic.token_count / mean_token_count));
  periodic.idle_time = seconds(std::min(idle_time, kMaxTransferIdleTime).count());
  periodic.period = periodic.idle_time + seconds(estimated_times.interpolate(periodic.token_count).count());
  return periodic;
}

ServingPlan make_serving_plan(Deployment pools, const PoolSplit& split, const Server& server,
                              int first_rank) {
  if (pools.empty()) return {};
  const ServingSpec& spec = *pools.front().replica.spec;
  const std::vector<TransferTimes> estimated_times = estimate_transfer_times(pools, server);
  const ServingCapacity capacity = find_serving_capacity(pools, estimated_times, kCapacitySearchTolerance);
  const double target_rate = spec.request_rate.value_or(
      capacity.max_rate_within_target > 0 ? capacity.max_rate_within_target : capacity.peak_rate);
  const LoadResult load = simulate_load(pools, estimated_times, std::min(target_rate, capacity.peak_rate));

  std::vector<PeriodicTransfer> periodic_transfers;
  int end_rank = first_rank;
  for (int pool = 0; pool < std::ssize(pools); ++pool) {
    const Replica& replica = pools[pool].replica;
    const PoolLayout& layout = replica.layout;
    for (const ServingTransfer transfer : get_replica_transfers(replica)) {
      const int group_size = std::array{layout.tp, layout.ep,
                                        layout.get_replica_gpu_count()}[static_cast<std::size_t>(transfer)];
      periodic_transfers.push_back(make_periodic_transfer(
          {.pool_index = pool,
           .transfer_kind = transfer,
           .sample_token_counts = select_sample_token_counts(replica, transfer),
           .crosses_fabric = has_cross_domain_range(end_rank, group_size, layout.get_gpu_count() / group_size,
                                                    server.scaleup_domain)},
          compute_transfer_demand(replica, transfer, load.pool_results[pool]),
          estimated_times[pool][transfer]));
    }
    end_rank += layout.get_gpu_count();
  }
  if (pools.size() > 1) {
    const PoolLayout& prefill = pools.front().replica.layout;
    periodic_transfers.push_back(make_periodic_transfer(
        {.transfer_kind = ServingTransfer::Kv,
         .sample_token_counts = select_sample_token_counts(pools.back().replica, ServingTransfer::Kv),
         .crosses_fabric =
             has_cross_domain_range(first_rank, end_rank - first_rank, 1, server.scaleup_domain)},
        {1.0 * spec.input_tokens, load.request_rate / (prefill.replica_count * prefill.get_group_count())},
        estimated_times.front()[ServingTransfer::Kv]));
  }
  return {std::move(pools), std::move(periodic_transfers), capacity.max_rate_within_target, split};
}

}  // namespace

ServingJob build_serving(const ServingSpec& spec, const Origins& origins, const Cluster& cluster,
                         int first_rank, int gpu_count, Warnings& warnings) {
  DeploymentSelection selection = select_valid_deployment(spec, origins, cluster, gpu_count, warnings);
  ServingJob job{make_serving_plan(std::move(selection.best_deployment), selection.best_split, cluster.server,
                                   first_rank),
                 make_serving_plan(std::move(selection.domain_local_deployment), selection.domain_local_split,
                                   cluster.server, first_rank)};
  if (std::ranges::any_of(job.domain_local_plan.periodic_transfers, [](const PeriodicTransfer& periodic) {
        return periodic.crosses_fabric && periodic.transfer_kind != ServingTransfer::Kv;
      }))
    job.domain_local_plan = {};
  return job;
}

}  // namespace fabricast::workload
