#include "workload/training/pass_costs.hpp"

#include <algorithm>

#include "workload/training/operator_cost_model.hpp"

namespace fabricast::workload {
namespace {

/// Memory traffic per parameter of mixed-precision Adam in 32 bits: gradient upcast, norm, clipping, update
/// of the weight and both moments, and weight downcast.
constexpr double kAdamTrafficBytesPerParameter = 6 + 4 + 8 + 28 + 6;

double sum_expert_parallel_bytes(const PassWork& work) {
  double bytes = 0;
  for (const LayerCollective& layer_collective : work.collectives) {
    if (layer_collective.dimension == LayerCollective::Dimension::Ep)
      bytes += layer_collective.size.to_double() * layer_collective.repeat_count;
  }
  return bytes;
}

}  // namespace

PassCosts::PassCosts(const TrainingSpec& spec, const Gpu& gpu, const ParallelismConfig& parallelism)
    : spec_(spec), shard_(spec, parallelism), roofline_(gpu, spec.stack, parallelism.get_gpu_count()) {
  const auto compute_component_costs = [&](const OperatorCostModel& cost_model) -> ComponentCosts {
    return {cost_model.compute_layer_cost(false),
            spec.model.experts > 0 ? cost_model.compute_layer_cost(true) : OperatorCost(),
            cost_model.compute_embedding_cost(), cost_model.compute_head_cost()};
  };
  const OperatorCostModel cost_model(spec, parallelism, shard_, roofline_, false);
  unsplit_costs_ = compute_component_costs(cost_model);
  if (parallelism.schedule != PipelineScheduleKind::OneForwardOneBackward || parallelism.ep > 1)
    split_costs_ = compute_component_costs({spec, parallelism, shard_, roofline_, true});
  const bool scattered =
      spec.stack.scatter_pipeline_sends && !parallelism.sequence_parallel && parallelism.tp > 1;
  if (scattered) receive_work_.add(cost_model.make_tp_collective(Collective::AllGather));
  const double sent_token_count = parallelism.get_residual_token_count() / (scattered ? parallelism.tp : 1);
  boundary_size_ =
      std::max(Bytes(1), Bytes::from_double(kHalfPrecisionBytes * sent_token_count * shard_.hidden_size));
}

PassWork PassCosts::compute_pass_work(const ModelChunk& chunk, PassKind pass_kind) const {
  const ComponentCosts& components = pass_kind >= PassKind::InputGradients ? split_costs_ : unsplit_costs_;
  const auto work_member = pass_kind == PassKind::Forward           ? &OperatorCost::forward
                           : pass_kind == PassKind::WeightGradients ? &OperatorCost::weight_gradients
                                                                    : &OperatorCost::backward;
  PassWork sum;
  sum.add(components.dense_layer.*work_member, chunk.get_dense_layer_count());
  sum.add(components.sparse_layer.*work_member, chunk.sparse_layer_count);
  if (chunk.has_embedding) sum.add(components.embedding.*work_member);
  if (chunk.has_head) sum.add(components.head.*work_member);
  return sum;
}

PairedWork PassCosts::compute_paired_work(const ModelChunk& forward, const ModelChunk& backward,
                                          PassKind backward_kind) const {
  PassWork sum = compute_pass_work(forward, PassKind::Forward);
  sum.add(compute_pass_work(backward, backward_kind));
  const bool defers_weights = backward_kind == PassKind::Backward && backward.sparse_layer_count > 0;
  const Seconds deferred_time =
      defers_weights ? std::min(split_costs_.sparse_layer.weight_gradients.compute_time, sum.compute_time)
                     : Seconds();
  sum.compute_time -= deferred_time;

  // Only `pair_count` layers of each chunk are paired; the remaining layers run without overlap.
  const int pair_count = std::min(forward.layer_count, backward.layer_count);
  const ModelChunk paired_layers{
      pair_count, false, false,
      std::min(pair_count, std::max(forward.sparse_layer_count, backward.sparse_layer_count))};
  const Seconds overlapped_time =
      std::min(sum.compute_time, compute_pass_work(paired_layers, PassKind::Forward).compute_time +
                                     compute_pass_work(paired_layers, backward_kind).compute_time);
  const double bytes = sum_expert_parallel_bytes(sum);
  if (bytes == 0) return {sum, deferred_time};
  for (LayerCollective& layer_collective : sum.collectives) {
    if (layer_collective.dimension == LayerCollective::Dimension::Ep)
      layer_collective.overlapped_compute =
          overlapped_time * (layer_collective.size.to_double() * layer_collective.repeat_count / bytes);
  }
  sum.compute_time += roofline_.compute_overlap_penalty(bytes * spec_.model.top_k) - overlapped_time;
  return {sum, deferred_time};
}

Seconds PassCosts::compute_optimizer_time(const ModelChunk& stage,
                                          const ParallelismConfig& parallelism) const {
  const ParameterCount trainable = shard_.count_trainable_parameters(stage);
  const double cleared_gradient_count = parallelism.has_sharded_gradients()
                                            ? trainable.get_sharded_count(parallelism)
                                            : trainable.get_total_count();
  return roofline_.compute_elementwise_time(
             trainable.get_sharded_count(parallelism) * kAdamTrafficBytesPerParameter +
             cleared_gradient_count * spec_.stack.gradient_element_size.to_double()) +
         Seconds(to_seconds(spec_.stack.step_overhead));
}

Flops compute_model_flops_per_token(const TrainingSpec& spec, int seq_len) {
  const Model& model = spec.model;
  const ModelShard full_model(spec, ParallelismConfig{});
  const double sparse_layer_parameters = full_model.shared_mlp.parameter_count +
                                         model.top_k * full_model.expert_mlp.parameter_count +
                                         full_model.hidden_size * model.experts;
  const double active_parameters =
      model.layers * full_model.attention_parameter_count + full_model.hidden_size * full_model.vocab_size +
      (model.layers - model.get_sparse_layer_count()) * full_model.dense_mlp.parameter_count +
      model.get_sparse_layer_count() * sparse_layer_parameters;
  const double attention =
      model.layers * (seq_len / 2.0) * (full_model.query_width + full_model.context_width);
  // Two FLOPs per multiply-add, once in the forward pass and twice in the backward pass.
  if (spec.lora_rank == 0) return Flops(2 * 3 * (active_parameters + attention));
  const double adapter_parameters =
      full_model.count_trainable_parameters(get_stage_layers(model, ParallelismConfig{}, 0))
          .get_total_count();
  return Flops(2 * (2 * active_parameters + 3 * (adapter_parameters + attention)));
}

}  // namespace fabricast::workload
