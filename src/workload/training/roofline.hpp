// Roofline model of kernel time: the maximum of arithmetic time and memory time (Williams, Waterman and
// Patterson, "Roofline", CACM 2009), plus the inter-kernel gap.
#pragma once

#include "scenario/cluster.hpp"
#include "scenario/training.hpp"

namespace fabricast::workload {

/// Floating-point seconds, for sums that may exceed Duration's range before a job is validated.
using Seconds = Quantity<struct SecondsTag, double>;

/// `batch_size` products of a row_count x inner_dimension and an inner_dimension x column_count matrix.
struct MatmulShape {
  double row_count = 1;
  double column_count = 1;
  double inner_dimension = 1;
  double batch_size = 1;
};

class Roofline {
 public:
  /// Uses the expected speed of the slowest of `gpu_count` GPUs, for which a synchronous job waits.
  Roofline(const Gpu& gpu, const SoftwareStack& stack, int gpu_count);

  Seconds compute_matmul_time(const MatmulShape& shape, Precision precision) const;
  Seconds compute_fused_attention_time(Flops work, double bytes) const;
  /// Returns the time of `kernel_count` memory-bound kernels that read and write `bytes` in total.
  Seconds compute_elementwise_time(double bytes, int kernel_count = 1) const;
  /// Returns the compute time lost while the GPU concurrently sends `bytes`.
  Seconds compute_overlap_penalty(double bytes) const;

 private:
  Seconds compute_memory_time(double bytes) const { return Seconds(bytes / memory_rate_.count()); }

  FlopRate bf16_rate_;
  FlopRate fp8_rate_;
  FlopRate attention_rate_;
  Rate memory_rate_;
  Seconds kernel_gap_;
  double overlap_cost_;
};

}  // namespace fabricast::workload
