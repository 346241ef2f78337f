#include "workload/training/parallelism_config.hpp"

#include <algorithm>
#include <numeric>

namespace fabricast::workload {
namespace {

/// Returns the size of part `index` when `total` is split into `part_count` parts. The remainder is assigned
/// to the inner parts first, then to the end part other than `excluded_end`.
int compute_partition_size(int total, int part_count, int index, int excluded_end) {
  const bool is_end = index == 0 || index == part_count - 1;
  const int remainder_order = index == excluded_end ? part_count - 1 : (is_end ? part_count - 2 : index - 1);
  return total / part_count + (remainder_order < total % part_count ? 1 : 0);
}

ModelChunk partition_layers(const ModelChunk& parent, int part_count, int index, int excluded_end) {
  ModelChunk part{compute_partition_size(parent.layer_count, part_count, index, excluded_end),
                  parent.has_embedding && index == 0, parent.has_head && index == part_count - 1};
  if (parent.sparse_layer_count == 0) return part;
  int preceding_layer_count = 0;
  for (int earlier_index = 0; earlier_index < index; ++earlier_index)
    preceding_layer_count +=
        compute_partition_size(parent.layer_count, part_count, earlier_index, excluded_end);
  const auto count_sparse_layers = [&](int prefix_length) {
    return prefix_length * parent.sparse_layer_count / parent.layer_count;
  };
  part.sparse_layer_count = count_sparse_layers(preceding_layer_count + part.layer_count) -
                            count_sparse_layers(preceding_layer_count);
  return part;
}

}  // namespace

Replication ParallelismConfig::get_replication(WeightKind weight_kind) const {
  const int stride = weight_kind == WeightKind::Common ? tp : etp * ep;
  const int shard_gpu_count =
      sharding == Sharding::Hybrid ? std::lcm(shard_gpus, stride) : get_stage_gpu_count();
  return {stride, shard_gpu_count / stride, get_stage_gpu_count() / shard_gpu_count};
}

bool ParallelismConfig::has_overlap(Overlap dimension) const {
  return std::ranges::find(overlap, dimension) != overlap.end();
}

ModelChunk get_stage_layers(const Model& model, const ParallelismConfig& parallelism, int stage) {
  return partition_layers({model.layers, true, true, model.get_sparse_layer_count()}, parallelism.pp, stage,
                          parallelism.pp - 1);
}

ModelChunk get_resident_layers(const Model& model, const ParallelismConfig& parallelism, int stage) {
  const ModelChunk primary = get_stage_layers(model, parallelism, stage);
  if (parallelism.schedule != PipelineScheduleKind::DualPipe) return primary;
  const ModelChunk mirror = get_model_chunk(model, parallelism, stage, 1);
  return {primary.layer_count + mirror.layer_count, primary.has_embedding || mirror.has_embedding,
          primary.has_head || mirror.has_head, primary.sparse_layer_count + mirror.sparse_layer_count};
}

ModelChunk get_model_chunk(const Model& model, const ParallelismConfig& parallelism, int stage, int chunk) {
  if (parallelism.schedule == PipelineScheduleKind::DualPipe)
    return get_stage_layers(model, parallelism, chunk == 0 ? stage : parallelism.pp - 1 - stage);
  const ModelChunk parent = get_stage_layers(model, parallelism, stage);
  return partition_layers(parent, parallelism.vpp, chunk, parent.has_embedding ? 0 : parallelism.vpp - 1);
}

std::vector<int> get_bottleneck_stages(const ParallelismConfig& parallelism) {
  return {0, std::min(1, parallelism.pp - 1), std::min(2, parallelism.pp - 1), parallelism.pp - 1};
}

}  // namespace fabricast::workload
