// The parallelism configuration of a training job, and the partition of its layers over pipeline stages.
#pragma once

#include <cstdint>
#include <vector>

#include "scenario/training.hpp"

namespace fabricast::workload {

/// Category of weights. Routed experts are distributed over a stage's GPUs differently from the common
/// weights.
enum class WeightKind { Common, Experts };

/// The GPUs of a stage that hold the same weights: `group_count` groups of ranks spaced `rank_stride` apart.
struct Replication {
  int rank_stride = 1;
  /// Number of replicas that reduce their gradients together and among which state is sharded.
  int group_size = 1;
  /// Number of shard groups; greater than 1 only with hybrid sharding.
  int group_count = 1;
};

/// Ranks are ordered as in Megatron-LM: tp varies fastest, then cp, dp and pp. For experts the same ranks are
/// ordered by etp, ep, expert dp and pp (Liu et al., "MoE Parallel Folding", arXiv:2504.14960).
struct ParallelismConfig {
  int seq_len = 1;
  int global_batch = 1;
  int micro_batch = 1;
  int tp = 1;
  int pp = 1;
  int vpp = 1;
  int cp = 1;
  int dp = 1;
  int ep = 1;
  int etp = 1;
  PipelineScheduleKind schedule = PipelineScheduleKind::OneForwardOneBackward;
  Sharding sharding = Sharding::None;
  /// GPUs per shard group; used only with hybrid sharding.
  int shard_gpus = 1;
  Recompute recompute = Recompute::None;
  /// Fraction of the layers that is recomputed with Recompute::Full.
  double recompute_share = 1;
  bool sequence_parallel = false;
  Precision precision = Precision::Bf16;
  /// The requested overlap dimensions that have an effect.
  std::vector<Overlap> overlap;
  /// Token routing of the sparse layers. `routing.expert_count` is 0 for a dense model.
  TokenRouting routing{.expert_count = 0};
  int lora_rank = 0;

  int get_stage_gpu_count() const { return tp * cp * dp; }
  int get_gpu_count() const { return get_stage_gpu_count() * pp; }
  /// Returns the number of GPUs that hold the same common weights.
  int get_replica_count() const { return dp * cp; }
  Replication get_replication(WeightKind weight_kind) const;
  /// Returns the number of GPUs over which the optimiser state is sharded.
  int get_shard_count(WeightKind weight_kind) const {
    return sharding == Sharding::None ? 1 : get_replication(weight_kind).group_size;
  }
  /// True if gradients are reduce-scattered per layer in every backward pass. As in PyTorch, a pipeline keeps
  /// gradients and weights unsharded during the step, so zero2 and zero3 then equal zero1.
  bool has_sharded_gradients() const {
    return sharding >= Sharding::Zero2 && pp == 1 && get_replica_count() > 1;
  }
  /// True if each layer's weights are all-gathered for every pass.
  bool has_sharded_weights() const { return has_sharded_gradients() && sharding != Sharding::Zero2; }

  /// Returns the number of micro-batches per pipeline and step.
  int get_micro_batch_count() const { return global_batch / dp / micro_batch; }
  /// Returns the number of chunks per stage. Each of DualPipe's two chunks processes half of the
  /// micro-batches.
  int get_chunk_count() const { return schedule == PipelineScheduleKind::DualPipe ? 2 : vpp; }
  std::int64_t get_tokens_per_step() const { return std::int64_t{global_batch} * seq_len; }
  /// Returns the tokens per micro-batch that one GPU's matmuls process.
  double get_local_token_count() const { return static_cast<double>(micro_batch) * seq_len / cp; }
  /// Returns the tokens per micro-batch that one GPU's normalisations and residual additions process.
  double get_residual_token_count() const { return get_local_token_count() / (sequence_parallel ? tp : 1); }
  /// Returns the tokens per micro-batch that one GPU routes to experts.
  double get_routed_token_count() const { return get_local_token_count() / tp; }
  bool has_overlap(Overlap dimension) const;
};

/// A subset of the model: a number of layers, optionally with the embedding and the head.
struct ModelChunk {
  int layer_count = 0;
  bool has_embedding = false;
  bool has_head = false;
  /// Number of the chunk's layers that have experts.
  int sparse_layer_count = 0;

  int get_dense_layer_count() const { return layer_count - sparse_layer_count; }
};

/// Returns the layers of `stage`. Remainder layers go to the middle stages first, since the first stage has
/// the embedding and the last the loss head. A sparse model's dense layers are distributed evenly.
ModelChunk get_stage_layers(const Model& model, const ParallelismConfig& parallelism, int stage);

/// Returns the layers resident on the GPUs of `stage`; with DualPipe this includes the mirror stage's layers.
ModelChunk get_resident_layers(const Model& model, const ParallelismConfig& parallelism, int stage);

/// Returns one chunk of `stage`. With interleaving, a micro-batch visits chunk 0 of every stage, then chunk
/// 1, and so on. With DualPipe, chunk 1 belongs to the pipeline that runs from the last stage to the first.
ModelChunk get_model_chunk(const Model& model, const ParallelismConfig& parallelism, int stage, int chunk);

/// Returns stages 0, 1, 2 and pp - 1 (clamped to pp - 1), which include those with the maximum work and
/// memory use.
std::vector<int> get_bottleneck_stages(const ParallelismConfig& parallelism);

}  // namespace fabricast::workload
