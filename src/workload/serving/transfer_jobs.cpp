#include "workload/serving/transfer_jobs.hpp"

#include <algorithm>
#include <string>

#include "base/random.hpp"

namespace fabricast::workload {
namespace {

/// Communicator set index of each transfer type. The indices are distinct because connections are keyed by
/// set index and the job's first rank.
constexpr int kTpSetIndex = 0;
constexpr int kPpSetIndex = 1;
constexpr int kLowLatencySetIndex = 2;
constexpr int kOtherTokenSetIndex = 3;
constexpr int kFirstKvSetIndex = 4;

int get_replica_first_rank(const Deployment& pools, int pool_index, int replica) {
  return (pool_index > 0 ? pools.front().replica.layout.get_gpu_count() : 0) +
         replica * pools[pool_index].replica.layout.get_replica_gpu_count();
}

Job make_single_group_job(int rank_count) {
  Job job{rank_count};
  job.rank_groups.push_back({job.programs.add({"serving"})});
  return job;
}

CommunicatorIndex add_communicator_set(Job& job, int set_index, CommunicatorSet communicator_set) {
  while (job.communicator_sets.size() < set_index) job.communicator_sets.add({.instance_count = 0});
  return job.rank_groups.front().communicator_sets.add(
      job.communicator_sets.add(std::move(communicator_set)));
}

void add_stream(Job& job, int repeat_count, Stream operations) {
  operations.insert(operations.begin(), op::Repeat{repeat_count, static_cast<int>(operations.size())});
  job.programs[RoleId(0)].streams.push_back(std::move(operations));
}

Job make_intra_replica_job(const Replica& replica, ServingTransfer transfer, double token_count,
                           int repeat_count) {
  const PoolLayout& layout = replica.layout;
  const std::string purpose(get_enum_name(transfer));
  Job job = make_single_group_job(layout.get_replica_gpu_count());
  if (transfer == ServingTransfer::Tp) {
    const CommunicatorIndex communicator_index =
        add_communicator_set(job, kTpSetIndex,
                             {Communicator::make_strided(0, 1, layout.tp),
                              layout.pp * layout.get_group_count(), layout.tp, purpose});
    add_stream(job, repeat_count,
               {op::Communicate{communicator_index, Collective::AllReduce,
                                replica.compute_residual_bytes(token_count)}});
  } else if (transfer == ServingTransfer::Pp) {
    const int stage_gpu_count = layout.get_stage_gpu_count();
    const CommunicatorIndex communicator_index = add_communicator_set(
        job, kPpSetIndex,
        {Communicator::make_strided(0, stage_gpu_count, 2), (layout.pp - 1) * stage_gpu_count, 1, purpose});
    add_stream(job, repeat_count,
               {op::Send{communicator_index, replica.compute_residual_bytes(token_count) / layout.tp}});
  } else {
    const TokenRouting routing = replica.get_routing(token_count);
    const CommunicatorIndex communicator_index = add_communicator_set(
        job, routing.kernel == ExpertKernel::LowLatency ? kLowLatencySetIndex : kOtherTokenSetIndex,
        {Communicator::make_strided(0, 1, layout.ep), layout.pp, layout.ep, purpose, {}, routing});
    add_stream(job, repeat_count,
               {op::Communicate{communicator_index, Collective::Dispatch,
                                replica.compute_dispatch_bytes(token_count)},
                op::Communicate{communicator_index, Collective::Combine,
                                replica.compute_combine_bytes(token_count)}});
  }
  return job;
}

/// Returns the rank that holds shard `shard_index` of a group's KV cache. `group` is an index over the entire
/// pool.
int get_kv_shard_rank(const Deployment& pools, int pool_index, int group, int shard_index, int shard_count) {
  const PoolLayout& layout = pools[pool_index].replica.layout;
  const int gpu = shard_index * layout.tp * layout.pp / shard_count;
  return get_replica_first_rank(pools, pool_index, group / layout.get_group_count()) +
         gpu / layout.tp * layout.get_stage_gpu_count() + group % layout.get_group_count() * layout.tp +
         gpu % layout.tp;
}

TransferJob make_kv_transfer_job(const Deployment& pools, int sender, double token_count, int repeat_count) {
  const PoolLayout& from = pools.front().replica.layout;
  const PoolLayout& to = pools.back().replica.layout;
  // Receivers are assigned round-robin, with a hashed offset per round, since request routers are not
  // rail-aware.
  const int receiver_count = to.replica_count * to.get_group_count();
  const int receiver =
      (sender + 1 + reduce_hash(hash_integers(sender / receiver_count), receiver_count)) % receiver_count;
  const int shard_count = std::max(from.tp * from.pp, to.tp * to.pp);
  const Bytes size =
      Bytes::from_double(std::max(1.0, pools.back().replica.compute_kv_bytes(token_count) / shard_count));

  TransferJob transfer{make_single_group_job(1), get_kv_shard_rank(pools, 0, sender, 0, shard_count)};
  for (int shard_index = 0; shard_index < shard_count; ++shard_index) {
    const int source = get_kv_shard_rank(pools, 0, sender, shard_index, shard_count);
    const int target = get_kv_shard_rank(pools, 1, receiver, shard_index, shard_count);
    const CommunicatorIndex communicator_index = add_communicator_set(
        transfer.job, kFirstKvSetIndex + shard_index,
        {Communicator::make_strided(source - transfer.first_rank, target - source, 2), 1, 1, "kv"});
    add_stream(transfer.job, repeat_count, {op::Send{communicator_index, size}});
  }
  return transfer;
}

}  // namespace

TransferJob make_transfer_job(const Deployment& pools, int pool_index, ServingTransfer transfer, int sender,
                              double token_count, int repeat_count) {
  if (transfer == ServingTransfer::Kv) return make_kv_transfer_job(pools, sender, token_count, repeat_count);
  return {make_intra_replica_job(pools[pool_index].replica, transfer, token_count, repeat_count),
          get_replica_first_rank(pools, pool_index, sender)};
}

TransferJob make_compute_job(const Deployment& pools, int pool_index, int replica, Duration time) {
  Job job = make_single_group_job(pools[pool_index].replica.layout.get_replica_gpu_count());
  add_stream(job, 1, {op::Compute{time}});
  return {std::move(job), get_replica_first_rank(pools, pool_index, replica)};
}

int count_senders(const Deployment& pools, int pool_index, ServingTransfer transfer) {
  const PoolLayout& layout = pools[pool_index].replica.layout;
  return layout.replica_count * (transfer == ServingTransfer::Kv ? layout.get_group_count() : 1);
}

}  // namespace fabricast::workload
