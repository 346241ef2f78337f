// Training test fixtures: a synthetic GPU, software stack and models with round parameter values.
#pragma once

#include "workload/training/training_job.hpp"

namespace fabricast::workload {

inline Cluster make_training_cluster(int gpu_count) {
  Cluster cluster;
  cluster.gpu_name = "round";
  cluster.gpus = gpu_count;
  cluster.gpu.bf16_peak_flop_rate = FlopRate(1000e12);
  cluster.gpu.fp8_peak_flop_rate = FlopRate(2000e12);
  cluster.gpu.bf16_matmul_flop_rate = FlopRate(800e12);
  cluster.gpu.memory_capacity = gibibytes(80);
  cluster.gpu.memory_rate = gigabytes_per_second(3000);
  cluster.server.scaleup_rate = gigabytes_per_second(450);
  cluster.server.nic_rate = gigabits_per_second(400);
  cluster.server.pcie_rate = gigabytes_per_second(50);
  return cluster;
}

/// Returns a spec with no parallelism key set.
inline TrainingSpec make_llama_spec(int layer_count, int hidden_size, int ffn_size) {
  TrainingSpec spec;
  spec.model.layers = layer_count;
  spec.model.hidden_size = hidden_size;
  spec.model.ffn_size = ffn_size;
  spec.model.heads = hidden_size / 128;
  spec.model.kv_heads = 8;
  spec.model.vocab_size = 128256;
  spec.stack.overlap = {Overlap::Dp, Overlap::Tp, Overlap::Pp};
  spec.stack.matmul_efficiency = spec.stack.memory_efficiency = 0.8;
  spec.stack.attention_efficiency = 0.6;
  spec.stack.overlap_memory_traffic_ratio = 3;
  spec.stack.kernel_gap = microseconds(5);
  return spec;
}

inline TrainingSpec make_llama_8b() { return make_llama_spec(32, 4096, 14336); }
inline TrainingSpec make_llama_70b() { return make_llama_spec(80, 8192, 28672); }
inline TrainingSpec make_llama_405b() { return make_llama_spec(126, 16384, 53248); }

constexpr std::int64_t kSmallGptHiddenSize = 1024;
constexpr std::int64_t kSmallGptSeqLen = 2048;
/// Parameter count of one layer, excluding normalisation parameters.
constexpr std::int64_t kSmallGptLayerParameterCount = 12 * kSmallGptHiddenSize * kSmallGptHiddenSize;

/// Returns a GPT with a negligible embedding and head, configured for one GPU without overlap.
inline TrainingSpec make_small_gpt_spec(int layer_count) {
  TrainingSpec spec;
  spec.model.layers = layer_count;
  spec.model.hidden_size = kSmallGptHiddenSize;
  spec.model.ffn_size = 4 * kSmallGptHiddenSize;
  spec.model.heads = 16;
  spec.model.vocab_size = 4;
  spec.model.mlp = Mlp::Gelu;
  spec.seq_len = kSmallGptSeqLen;
  spec.global_batch = spec.micro_batch = spec.tp = spec.pp = spec.vpp = spec.cp = 1;
  spec.recompute = Recompute::None;
  return spec;
}

inline TrainingSpec make_moe_spec(TrainingSpec spec, int expert_count, int top_k, int width) {
  spec.model.experts = expert_count;
  spec.model.top_k = top_k;
  spec.model.expert_ffn_size = width;
  return spec;
}

/// Returns `spec` with negligible memory access time, so that only the layers' arithmetic takes time.
inline TrainingSpec make_compute_bound_spec(TrainingSpec spec) {
  spec.stack.memory_efficiency = 1e9;
  return spec;
}

inline TrainingJob build_test_training_job(const TrainingSpec& spec, const Cluster& cluster) {
  Warnings ignored_warnings;
  return build_training_job(spec, {}, cluster, cluster.gpus, ignored_warnings);
}

inline TrainingJob build_test_training_job(const TrainingSpec& spec, int gpu_count) {
  return build_test_training_job(spec, make_training_cluster(gpu_count));
}

}  // namespace fabricast::workload
