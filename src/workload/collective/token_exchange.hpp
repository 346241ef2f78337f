// MoE dispatch and combine: token transfers to experts and back. Experts are assigned to the group's members
// in order. The size counts one GPU's tokens once; routing determines the number of copies sent.
//
//   deepep               sender --fabric, once for each domain--> GPU on its rail --scale-up--> experts' GPUs
//   deepep-low-latency   sender --fabric or scale-up, once for each expert--> experts' GPUs
//
// A combine uses the same paths in reverse. The kernels follow DeepEP (github.com/deepseek-ai/DeepEP), and
// node-limited routing follows DeepSeek-V3 (arXiv:2412.19437, section 3.2). Each pair carries its expected
// bytes: per-batch variance is not modelled, and expert loads are the same in every call.
#pragma once

#include <functional>
#include <vector>

#include "workload/collective/collective_plan.hpp"

namespace fabricast::workload {

/// Returns the probability that a token is routed to at least one of `expert_count` consecutive experts.
double compute_expert_hit_probability(const TokenRouting& routing, double expert_count);

/// Returns each member's load relative to the mean: evenly spaced log-normal quantiles in a fixed shuffled
/// order.
std::vector<double> compute_member_loads(const TokenRouting& routing, int member_count);

/// Expected copies of a token that a GPU sends in a dispatch with uniform loads.
struct TokenCopies {
  double fabric_copy_count = 0;
  double scale_up_copy_count = 0;
};
TokenCopies compute_token_copies(const TokenRouting& routing, int member_count, int members_per_domain);

/// Sets the channel count, message sizes and dependency chains of `plan` for a DeepEP kernel, which bypasses
/// the library. Throws InputError if the rank count exceeds kMaxTokenGroupSize.
void apply_token_kernel_model(CollectivePlan& plan, const CollectiveEnvironment& environment);

/// Visits each hop of a token kernel's `plan`. `fraction` is relative to the plan's size.
void for_each_token_hop(
    const CollectivePlan& plan, const GpuGroup& group,
    const std::function<void(network::GpuId from, network::GpuId to, double fraction)>& visit);

}  // namespace fabricast::workload
