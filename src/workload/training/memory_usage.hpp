// Estimates the GPU memory usage of a parallelism configuration. Activations follow Korthikanti et al.
// (arXiv:2205.05198, section 4), generalised to any MLP and key-value head count, without the residual
// stream's dropout masks.
#pragma once

#include "workload/training/parallelism_config.hpp"

namespace fabricast::workload {

/// Memory usage per GPU. Each value is the maximum over all GPUs, and excludes runtime and NCCL buffers.
struct MemoryUsage {
  /// Weights, gradients and optimiser state.
  Bytes model_state_bytes;
  /// `model_state_bytes` plus activations and gathered weight and gradient copies.
  Bytes total_bytes;
};

MemoryUsage estimate_memory_usage(const TrainingSpec& spec, const ParallelismConfig& parallelism);

}  // namespace fabricast::workload
