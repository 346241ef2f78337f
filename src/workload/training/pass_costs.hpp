// The per-GPU cost of passing one micro-batch through a model chunk.
#pragma once

#include "workload/training/model_shard.hpp"
#include "workload/training/parallelism_config.hpp"
#include "workload/training/pass_work.hpp"

namespace fabricast::workload {

/// A backward pass may be split (Qi et al., arXiv:2401.10241) into input gradients, on which the previous
/// stage depends, and weight gradients, on which only the optimiser depends.
enum class PassKind { Forward, Backward, InputGradients, WeightGradients };

/// A forward and a backward pass of two micro-batches, each computing during the other's token transfers.
struct PairedWork {
  PassWork work_before_sends;
  /// Compute time of one layer's weight gradients, deferred to overlap the pipeline transfers.
  Seconds compute_time_after_sends;
};

class PassCosts {
 public:
  PassCosts(const TrainingSpec& spec, const Gpu& gpu, const ParallelismConfig& parallelism);

  /// Returns the work of one `pass_kind` pass through `chunk`. A backward pass includes its recomputation.
  PassWork compute_pass_work(const ModelChunk& chunk, PassKind pass_kind) const;
  /// Returns the work of a forward pass through `forward` paired with a backward pass through `backward`.
  /// `backward_kind` is Backward or InputGradients.
  PairedWork compute_paired_work(const ModelChunk& forward, const ModelChunk& backward,
                                 PassKind backward_kind) const;
  /// Returns the work that a stage performs on a tensor received from its neighbour before using it.
  const PassWork& get_receive_work() const { return receive_work_; }
  /// Returns the bytes that one GPU sends to the adjacent stage, in either direction.
  Bytes get_boundary_size() const { return boundary_size_; }
  /// Returns the time of the weight update of `stage` plus the host's per-step overhead. `parallelism` may
  /// differ from the constructor's in pp and sharding.
  Seconds compute_optimizer_time(const ModelChunk& stage, const ParallelismConfig& parallelism) const;

  const ModelShard& get_shard() const { return shard_; }
  const Roofline& get_roofline() const { return roofline_; }

 private:
  struct ComponentCosts {
    OperatorCost dense_layer;
    OperatorCost sparse_layer;
    OperatorCost embedding;
    OperatorCost head;
  };

  const TrainingSpec& spec_;
  ModelShard shard_;
  Roofline roofline_;
  ComponentCosts unsplit_costs_;
  /// Component costs with weight gradients in a separate pass; computed only if the configuration may split
  /// backward passes.
  ComponentCosts split_costs_;
  PassWork receive_work_;
  Bytes boundary_size_;
};

/// Returns the training FLOPs per token as MFU defines them: the token's matmuls and the causal half of
/// attention, forward and backward, without recomputation. Frozen weights have no weight gradient.
Flops compute_model_flops_per_token(const TrainingSpec& spec, int seq_len);

}  // namespace fabricast::workload
