#include "workload/training/roofline.hpp"

#include <algorithm>
#include <cmath>

#include "workload/training/model_shard.hpp"

namespace fabricast::workload {
namespace {

/// Assumed number of padding outputs per matmul from wave quantization. A GPU computes a product in waves of
/// tiles, about 128 multiprocessors x 128 x 256 outputs. With the optimal tile shape, 1/8 of the last wave is
/// padding; smaller products use smaller tiles.
constexpr double kWaveQuantizationOutputs = 128.0 * 128 * 256 / 8;

/// Returns the expected slowdown of the slowest of `gpu_count` GPUs. The maximum of n normal samples is about
/// sqrt(2 ln n) standard deviations above their mean.
double estimate_straggler_slowdown(double spread, int gpu_count) {
  return 1 + spread * std::sqrt(2 * std::log(gpu_count));
}

FlopRate get_fp8_matmul_rate(const Gpu& gpu) {
  return gpu.fp8_matmul_flop_rate.value_or(
      gpu.bf16_matmul_flop_rate *
      (gpu.fp8_peak_flop_rate.value_or(gpu.bf16_peak_flop_rate) / gpu.bf16_peak_flop_rate));
}

}  // namespace

Roofline::Roofline(const Gpu& gpu, const SoftwareStack& stack, int gpu_count)
    : memory_rate_(gpu.memory_rate * stack.memory_efficiency),
      kernel_gap_(to_seconds(stack.kernel_gap)),
      overlap_cost_(stack.overlap_memory_traffic_ratio) {
  const double slowdown = estimate_straggler_slowdown(stack.gpu_speed_variation, gpu_count);
  bf16_rate_ = gpu.bf16_matmul_flop_rate * stack.matmul_efficiency / slowdown;
  fp8_rate_ = get_fp8_matmul_rate(gpu) * stack.fp8_efficiency / slowdown;
  attention_rate_ = gpu.bf16_matmul_flop_rate * stack.attention_efficiency / slowdown;
}

Seconds Roofline::compute_matmul_time(const MatmulShape& shape, Precision precision) const {
  const bool is_fp8 = precision == Precision::Fp8;
  const double output_count = shape.batch_size * shape.row_count * shape.column_count;
  const double input_count =
      shape.batch_size * (shape.row_count + shape.column_count) * shape.inner_dimension;
  const double padded_output_count = output_count + std::min(output_count, kWaveQuantizationOutputs);
  const Seconds arithmetic_time(2 * padded_output_count * shape.inner_dimension /
                                (is_fp8 ? fp8_rate_ : bf16_rate_).count());
  // Input reads overlap the arithmetic; an output tile is written only when it is complete.
  return std::max(arithmetic_time, compute_memory_time(input_count * (is_fp8 ? 1 : kHalfPrecisionBytes))) +
         compute_memory_time(output_count * kHalfPrecisionBytes) + kernel_gap_;
}

Seconds Roofline::compute_fused_attention_time(Flops work, double bytes) const {
  return std::max(Seconds(work.count() / attention_rate_.count()), compute_memory_time(bytes)) + kernel_gap_;
}

Seconds Roofline::compute_elementwise_time(double bytes, int kernel_count) const {
  return compute_memory_time(bytes) + kernel_gap_ * kernel_count;
}

Seconds Roofline::compute_overlap_penalty(double bytes) const {
  return compute_memory_time(bytes * overlap_cost_);
}

}  // namespace fabricast::workload
