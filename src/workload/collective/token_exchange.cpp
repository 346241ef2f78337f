#include "workload/collective/token_exchange.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <numeric>

#include "base/numerics.hpp"
#include "base/random.hpp"

namespace fabricast::workload {
namespace {

/// Maximum rank count of a token exchange. It bounds the edge count, since every pair of members has an edge.
constexpr int kMaxTokenGroupSize = 4096;
/// Channel count of the forwarding kernel: one per pair of DeepEP's default 20 multiprocessors. Each channel
/// has a queue pair to each peer.
constexpr int kForwardingChannelCount = 10;
/// Message size and window of the forwarding kernel, assumed from DeepEP's settings: about 16 tokens per
/// message and 128 per channel buffer.
constexpr Bytes kForwardedMessageSize = kibibytes(128);
constexpr int kForwardedWindowSize = 8;
/// Size of one write of the low-latency kernel, which writes each token separately into buffers that hold all
/// tokens. Writes beyond kMaxTokenWrites are coalesced.
constexpr Bytes kTokenWriteSize = kibibytes(8);
constexpr int kMaxTokenWrites = 64;
constexpr int kMaxLowLatencyChannels = 16;

/// Returns the probability that `sample_count` samples without replacement from `population` items miss all
/// `target_count` targets.
double compute_miss_probability(double target_count, double population, int sample_count) {
  double probability = 1;
  for (int sample_index = 0; sample_index < sample_count && probability > 0; ++sample_index)
    probability *= std::max(0.0, 1 - target_count / (population - sample_index));
  return probability;
}

double compute_binomial_coefficient(int selected_count, int population) {
  double coefficient = 1;
  for (int index = 0; index < selected_count; ++index) coefficient *= (population - index) / (index + 1.0);
  return coefficient;
}

double compute_normal_quantile(double probability) {
  return bisect_lower_bound(
      -8, 8, 40, [&](double point) { return std::erfc(-point / std::numbers::sqrt2) / 2 < probability; });
}

/// Enumerates the hops of a dispatch.
class TokenHopEnumerator {
 public:
  using HopVisitor = std::function<void(network::GpuId, network::GpuId, double)>;

  TokenHopEnumerator(const CollectivePlan& plan, const GpuGroup& group, HopVisitor visit)
      : plan_(plan),
        group_(group),
        hop_visitor_(std::move(visit)),
        experts_per_member_(1.0 * plan.routing.expert_count / plan.shape.rank_count) {}

  void visit_direct_hops() const {
    const auto gpus = group_.get_gpus();
    for (const network::GpuId from : gpus) {
      for (int to = 0; to < plan_.shape.rank_count; ++to)
        hop_visitor_(from, gpus[to], plan_.member_loads[to] * plan_.routing.top_k / plan_.shape.rank_count);
    }
  }

  void visit_forwarded_hops() const {
    const double* loads = plan_.member_loads.data();
    for (int node = 0; node < plan_.shape.node_count; ++node) {
      const auto node_gpus = group_.get_gpus(node);
      const std::vector<int> sender_counts =
          visit_hops_into_node(node, std::accumulate(loads, loads + node_gpus.size(), 0.0));
      for (const network::GpuId to : node_gpus) {
        const double fraction = compute_expert_hit_probability(plan_.routing, experts_per_member_ * *loads++);
        for (std::size_t relay = 0; relay < node_gpus.size(); ++relay)
          hop_visitor_(node_gpus[relay], to, fraction * sender_counts[relay]);
      }
    }
  }

 private:
  /// Visits the fabric hops into `node`. Returns, for each member, the number of GPUs whose tokens it
  /// forwards.
  std::vector<int> visit_hops_into_node(int node, double load) const {
    const auto node_gpus = group_.get_gpus(node);
    const double fraction = compute_expert_hit_probability(plan_.routing, experts_per_member_ * load);
    std::vector<int> sender_counts(node_gpus.size(), 1);
    for (int source_node = 0; source_node < plan_.shape.node_count; ++source_node) {
      if (source_node == node) continue;
      const auto source_gpus = group_.get_gpus(source_node);
      for (std::size_t rail = 0; rail < source_gpus.size(); ++rail) {
        hop_visitor_(source_gpus[rail], node_gpus[rail % node_gpus.size()], fraction);
        ++sender_counts[rail % node_gpus.size()];
      }
    }
    return sender_counts;
  }

  const CollectivePlan& plan_;
  const GpuGroup& group_;
  HopVisitor hop_visitor_;
  double experts_per_member_;
};

}  // namespace

double compute_expert_hit_probability(const TokenRouting& routing, double expert_count) {
  const double group_size = 1.0 * routing.expert_count / routing.group_count;
  const int spanned_group_count =
      std::clamp(static_cast<int>(std::ceil(expert_count / group_size - 1e-9)), 1, routing.group_count);
  const int other_group_count = routing.group_count - spanned_group_count;
  double probability = 0;
  for (int selected_group_count = std::max(1, routing.top_groups - other_group_count);
       selected_group_count <= std::min(spanned_group_count, routing.top_groups); ++selected_group_count) {
    const double selection_probability =
        compute_binomial_coefficient(selected_group_count, spanned_group_count) *
        compute_binomial_coefficient(routing.top_groups - selected_group_count, other_group_count) /
        compute_binomial_coefficient(routing.top_groups, routing.group_count);
    probability += selection_probability *
                   (1 - compute_miss_probability(expert_count * selected_group_count / spanned_group_count,
                                                 group_size * routing.top_groups, routing.top_k));
  }
  return probability;
}

std::vector<double> compute_member_loads(const TokenRouting& routing, int member_count) {
  std::vector<double> loads(member_count, 1);
  if (routing.load_spread == 0) return loads;
  // Averaging over a member's experts divides the per-expert variance, `load_spread` squared, by the number
  // of experts per member.
  const double variance =
      routing.load_spread * routing.load_spread / std::max(1.0, 1.0 * routing.expert_count / member_count);
  const double deviation = std::sqrt(std::log1p(variance));
  // Blom's plotting positions approximate the expected normal order statistics.
  for (int rank = 0; rank < member_count; ++rank)
    loads[rank] = std::exp(deviation * compute_normal_quantile((rank + 0.625) / (member_count + 0.25)));
  const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / member_count;
  for (double& load : loads) load /= mean;
  Random(0, "expert loads").shuffle(std::span(loads));
  return loads;
}

TokenCopies compute_token_copies(const TokenRouting& routing, int member_count, int members_per_domain) {
  const double local_member_count = std::min(member_count, members_per_domain);
  const double domain_count = member_count / local_member_count;
  if (routing.kernel != ExpertKernel::Forwarding)
    return {routing.top_k * (1 - 1 / domain_count), routing.top_k * (local_member_count - 1) / member_count};
  return {compute_expert_hit_probability(routing, routing.expert_count / domain_count) * (domain_count - 1),
          compute_expert_hit_probability(routing, 1.0 * routing.expert_count / member_count) * domain_count *
              (local_member_count - 1)};
}

void apply_token_kernel_model(CollectivePlan& plan, const CollectiveEnvironment& environment) {
  const CollectiveLibraryParams& library = environment.library;
  const GroupShape& shape = plan.shape;
  if (shape.rank_count > kMaxTokenGroupSize) {
    throw InputError(
        {std::string(get_enum_name(plan.collective))},
        std::format("experts are spread over {} GPUs; the limit is {}", shape.rank_count, kMaxTokenGroupSize),
        "use fewer GPUs per expert-parallel group");
  }
  const bool is_forwarding = plan.routing.kernel == ExpertKernel::Forwarding;
  const double peer_count = is_forwarding ? shape.node_count - 1 : shape.rank_count - shape.local_rank_count;
  const Bytes bytes_per_peer =
      plan.size *
      (compute_token_copies(plan.routing, shape.rank_count, shape.local_rank_count).fabric_copy_count /
       std::max(1.0, peer_count));
  // The low-latency kernel has a queue pair for each of a peer's experts.
  plan.channel_count =
      is_forwarding ? kForwardingChannelCount
                    : std::clamp(plan.routing.expert_count / shape.rank_count, 1, kMaxLowLatencyChannels);
  plan.uses_dedicated_queue_pairs = true;
  const Bytes bytes_per_channel = std::max(Bytes(1), bytes_per_peer / plan.channel_count);
  plan.message_count = divide_round_up(bytes_per_channel.count(),
                                       (is_forwarding ? kForwardedMessageSize : kTokenWriteSize).count());
  if (!is_forwarding) plan.message_count = std::min<std::int64_t>(plan.message_count, kMaxTokenWrites);
  plan.slice_size = bytes_per_channel / plan.message_count;
  plan.message_costs.window_size = is_forwarding ? kForwardedWindowSize : kMaxTokenWrites;
  plan.nic_efficiency = library.token_nic_efficiency * environment.plugin.efficiency;
  plan.pipeline_fill.fixed_time = library.launch_latency + library.token_latency;
  if (shape.node_count == 1) return;

  // The forwarding kernel has a second fabric crossing, because it exchanges token counts before the tokens.
  plan.pipeline_fill.crossing_count = is_forwarding ? 2 : 1;
  plan.pipeline_fill.message_size = plan.slice_size;
  // With a network plugin, the host posts the messages instead of the GPU, so `posting_delay` is the plugin's
  // latency.
  plan.message_costs.posting_delay = environment.plugin.compute_latency(plan.slice_size);
  // Add a round trip (2 crossings) for host-posted messages. The host is assumed unable to order the
  // completion flag after the tokens, so it sends the flag once they are acknowledged.
  if (plan.message_costs.posting_delay > Duration()) plan.pipeline_fill.crossing_count += 2;
  plan.pipeline_fill.fixed_time += plan.message_costs.posting_delay * plan.pipeline_fill.crossing_count;
  if (is_forwarding)
    plan.time_bounds.push_back(
        {{}, 2.0 * static_cast<double>(plan.message_count) / kForwardedWindowSize, plan.slice_size / 2});
}

void for_each_token_hop(const CollectivePlan& plan, const GpuGroup& group,
                        const std::function<void(network::GpuId, network::GpuId, double)>& visit) {
  const bool is_combine = plan.collective == Collective::Combine;
  const TokenHopEnumerator enumerator(
      plan, group, [&](network::GpuId sender, network::GpuId expert, double fraction) {
        if (sender != expert) visit(is_combine ? expert : sender, is_combine ? sender : expert, fraction);
      });
  plan.routing.kernel == ExpertKernel::Forwarding ? enumerator.visit_forwarded_hops()
                                                  : enumerator.visit_direct_hops();
}

}  // namespace fabricast::workload
