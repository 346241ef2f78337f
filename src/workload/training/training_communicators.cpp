#include "workload/training/training_communicators.hpp"

#include <numeric>
#include <utility>

namespace fabricast::workload {
namespace {

/// Adds communicators of `size` ranks spaced `stride` apart that tile `rank_count` ranks from `first_rank`.
CommunicatorSetId add_tiled_communicator_set(Job& job, int first_rank, int rank_count, int stride, int size,
                                             const char* purpose) {
  if (size == 1) return {};
  CommunicatorSet communicator_set{Communicator::make_strided(first_rank, stride, size), rank_count / size,
                                   stride == 1 ? size : 1, purpose};
  for (int instance = 0;
       stride > 1 && communicator_set.instance_count > stride && instance < communicator_set.instance_count;
       ++instance)
    communicator_set.instance_offsets.push_back(instance % stride + instance / stride * stride * size);
  return job.communicator_sets.add(std::move(communicator_set));
}

/// Connects each rank of rank group `from` to the corresponding rank of rank group `to`.
void connect_rank_groups(Job& job, int from, CommunicatorIndex from_index, int to, CommunicatorIndex to_index,
                         const char* purpose) {
  const CommunicatorSetId set_id = job.communicator_sets.add(
      {Communicator::make_strided(from * job.ranks_per_group, (to - from) * job.ranks_per_group, 2),
       job.ranks_per_group, 1, purpose});
  job.rank_groups[from].communicator_sets[from_index] = set_id;
  job.rank_groups[to].communicator_sets[to_index] = set_id;
}

void add_stage_rank_groups(Job& job, const ParallelismConfig& parallelism, RoleId role) {
  IdVector<CommunicatorIndex, CommunicatorSetId> set_ids(
      training_slot::get_receive_index(
          parallelism.schedule == PipelineScheduleKind::DualPipe ? training_slot::kPortCount : 2)
          .get_index());
  const auto add_replica_sets = [&](WeightKind weight_kind, CommunicatorIndex group_index,
                                    const char* purpose, CommunicatorIndex inter_group_index,
                                    const char* inter_group_purpose) {
    const Replication replication = parallelism.get_replication(weight_kind);
    set_ids[group_index] =
        add_tiled_communicator_set(job, job.get_rank_count(), parallelism.get_stage_gpu_count(),
                                   replication.rank_stride, replication.group_size, purpose);
    set_ids[inter_group_index] = add_tiled_communicator_set(
        job, job.get_rank_count(), parallelism.get_stage_gpu_count(),
        replication.rank_stride * replication.group_size, replication.group_count, inter_group_purpose);
  };
  add_replica_sets(WeightKind::Common, training_slot::kDp, "dp", training_slot::kInterGroup, "copies");
  if (parallelism.routing.expert_count > 0)
    add_replica_sets(WeightKind::Experts, training_slot::kExpertDp, "expert-dp",
                     training_slot::kExpertInterGroup, "expert-copies");

  for (int rank_group = 0; rank_group < parallelism.get_stage_gpu_count() / job.ranks_per_group;
       ++rank_group) {
    const int first_rank = job.get_rank_count();
    set_ids[training_slot::kTp] =
        add_tiled_communicator_set(job, first_rank, job.ranks_per_group, 1, parallelism.tp, "tp");
    set_ids[training_slot::kCp] = add_tiled_communicator_set(job, first_rank, job.ranks_per_group,
                                                             parallelism.tp, parallelism.cp, "cp");
    set_ids[training_slot::kEp] = add_tiled_communicator_set(job, first_rank, job.ranks_per_group,
                                                             parallelism.etp, parallelism.ep, "ep");
    if (set_ids[training_slot::kEp].is_valid())
      job.communicator_sets[set_ids[training_slot::kEp]].routing = parallelism.routing;
    job.rank_groups.push_back({role, set_ids});
  }
}

void connect_stages(Job& job, const ParallelismConfig& parallelism, bool tied_embeddings) {
  const int pipeline_count = parallelism.get_stage_gpu_count() / job.ranks_per_group;
  const bool is_dual_pipe = parallelism.schedule == PipelineScheduleKind::DualPipe;
  // With interleaving (vpp > 1), an additional link connects the last stage to the first.
  const int link_count = parallelism.vpp > 1 ? parallelism.pp : parallelism.pp - 1;
  for (int pipeline = 0; pipeline < pipeline_count; ++pipeline) {
    const auto get_rank_group = [&](int stage) { return stage % parallelism.pp * pipeline_count + pipeline; };
    const auto connect_ports = [&](int from, int to, int port) {
      connect_rank_groups(job, get_rank_group(from), training_slot::get_send_index(port), get_rank_group(to),
                          training_slot::get_receive_index(port), "pp");
      connect_rank_groups(job, get_rank_group(to), training_slot::get_send_index(port + 1),
                          get_rank_group(from), training_slot::get_receive_index(port + 1), "pp");
    };
    for (int stage = 0; stage < link_count; ++stage) {
      connect_ports(stage, stage + 1, 0);
      if (is_dual_pipe) connect_ports(stage + 1, stage, 2);
    }
    for (int stage = 0; is_dual_pipe && stage < parallelism.pp / 2; ++stage)
      connect_rank_groups(job, get_rank_group(stage), training_slot::kMirror,
                          get_rank_group(parallelism.pp - 1 - stage), training_slot::kMirror, "mirror");
    if (tied_embeddings && parallelism.pp > 1 && !is_dual_pipe)
      connect_rank_groups(job, get_rank_group(0), training_slot::kEmbedding,
                          get_rank_group(parallelism.pp - 1), training_slot::kEmbedding, "embedding");
  }
}

}  // namespace

Job build_training_rank_groups(const ParallelismConfig& parallelism, bool tied_embeddings) {
  Job job;
  job.ranks_per_group = parallelism.has_sharded_gradients()
                            ? parallelism.get_stage_gpu_count()
                            : std::lcm(parallelism.tp * parallelism.cp, parallelism.etp * parallelism.ep);
  for (int stage = 0; stage < parallelism.pp; ++stage) add_stage_rank_groups(job, parallelism, RoleId(stage));
  connect_stages(job, parallelism, tied_embeddings);
  return job;
}

}  // namespace fabricast::workload
