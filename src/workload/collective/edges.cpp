#include "workload/collective/edges.hpp"

#include <algorithm>
#include <bit>

#include "workload/collective/alltoall_schedule.hpp"
#include "workload/collective/double_tree.hpp"
#include "workload/collective/token_exchange.hpp"
#include "workload/collective/torus_grid.hpp"

namespace fabricast::workload {
namespace {

/// Returns a unique id for the pair (`pipeline`, `stage`), or kNoStage if `stage` is negative.
constexpr std::int64_t make_stage_id(std::int64_t pipeline, std::int64_t stage) {
  return stage < 0 ? EdgeDependency::kNoStage : (pipeline << 24) + stage;
}

class EdgeEnumerator {
 public:
  EdgeEnumerator(const CollectivePlan& plan, const GpuGroup& group,
                 const std::function<void(const Edge&)>& visit)
      : plan_(plan),
        group_(group),
        placement_(group.get_placement()),
        edge_visitor_(visit),
        node_count_(plan.shape.node_count),
        rank_count_(plan.shape.rank_count) {}

  void visit_ring() {
    const bool is_chain = plan_.collective == Collective::Broadcast || plan_.collective == Collective::Reduce;
    const double buffer_fraction =
        is_chain ? 1
                 : (plan_.collective == Collective::AllReduce ? 2 : 1) * (rank_count_ - 1.0) / rank_count_;
    const double fraction = buffer_fraction / plan_.channel_count;
    for (int channel = 0; channel < plan_.channel_count; ++channel) {
      if (node_count_ == 1) {
        const auto gpus = group_.get_gpus();
        for (int i = 0; i < rank_count_ - (is_chain ? 1 : 0); ++i)
          emit_local_edge(gpus[i], gpus[(i + 1) % rank_count_], fraction);
        continue;
      }
      for (int node = 0; node < node_count_; ++node) {
        const network::GpuId exit_gateway = get_ring_gateway(node, channel, true);
        const network::GpuId sender =
            emit_node_chain(node, get_ring_gateway(node, channel, false), exit_gateway, fraction, 0);
        if (is_chain && node + 1 == node_count_) break;
        const network::GpuId next = get_ring_gateway((node + 1) % node_count_, channel, false);
        const EdgeDependency dependency{make_stage_id(channel, 0), make_stage_id(channel, 0),
                                        count_node_gpus((node + 1) % node_count_), count_node_gpus(node)};
        emit_fabric_edge(emit_pxn_relay(sender, exit_gateway, fraction), exit_gateway, next, channel,
                         fraction, dependency);
      }
    }
  }

  void visit_tree() {
    const double fraction = 1.0 / plan_.channel_count;
    for (int channel = 0; channel < plan_.channel_count; ++channel) {
      emit_intra_node_chains(channel % plan_.searched_channel_count, fraction);
      if (node_count_ > 1)
        emit_inter_node_tree(channel % plan_.searched_channel_count,
                             channel / plan_.searched_channel_count % 2, channel, fraction);
    }
  }

  void visit_nvls() {
    const bool has_reduce_phase = plan_.collective != Collective::AllGather;
    const bool has_multicast_phase = plan_.collective != Collective::ReduceScatter;
    const double head_fraction = 1.0 / plan_.head_count;
    for (int node = 0; node < node_count_; ++node) {
      // The switch reads every GPU's buffer to reduce, and writes to every GPU's to multicast.
      for (const network::GpuId gpu : group_.get_gpus(node)) {
        if (has_reduce_phase) emit_local_edge(gpu, network::GpuId(), 1);
        if (has_multicast_phase) emit_local_edge(network::GpuId(), gpu, 1);
      }
      for (int index = 0; index < plan_.head_count; ++index) {
        if (has_reduce_phase) emit_local_edge(network::GpuId(), get_head_gpu(node, index), head_fraction);
        if (has_multicast_phase) emit_local_edge(get_head_gpu(node, index), network::GpuId(), head_fraction);
      }
    }
    if (node_count_ == 1) return;
    for (int index = 0; index < plan_.head_count; ++index) {
      if (plan_.algorithm == scenario::Algorithm::Nvls) {
        emit_switch_reduction(index, head_fraction);
        continue;
      }
      for (int channel = 0; channel < plan_.channel_count; ++channel) {
        emit_inter_node_tree(index, channel % 2, channel, head_fraction / plan_.channel_count);
      }
    }
  }

  void visit_collnet_direct() {
    const double head_fraction = 1.0 / plan_.head_count;
    for (int index = 0; index < plan_.head_count; ++index) {
      for (int node = 0; node < node_count_; ++node) {
        for (const network::GpuId gpu : group_.get_gpus(node)) {
          if (plan_.collective != Collective::AllGather)
            emit_local_edge(gpu, get_head_gpu(node, index), head_fraction);
          if (plan_.collective != Collective::ReduceScatter)
            emit_local_edge(get_head_gpu(node, index), gpu, head_fraction);
        }
      }
      emit_switch_reduction(index, head_fraction);
    }
  }

  void visit_collnet_chain() {
    const int chain_count = std::min(plan_.channel_count, plan_.head_count);
    for (int index = 0; index < chain_count; ++index) {
      emit_intra_node_chains(index, 1.0 / chain_count);
      emit_switch_reduction(index, 1.0 / chain_count);
    }
  }

  /// Emits the edges of parallel aggregated trees (PAT): binomial trees with the dimensions reversed, so that
  /// the farthest peer receives the fewest blocks.
  void visit_pat() {
    const auto gpus = group_.get_gpus();
    const int direction = plan_.collective == Collective::AllGather ? -1 : 1;
    const auto round_count = static_cast<int>(std::bit_width(static_cast<unsigned>(rank_count_ - 1)));
    for (int bit = 0, distance = 1; distance < rank_count_; ++bit, distance *= 2) {
      const int round = plan_.collective == Collective::AllGather ? round_count - 1 - bit : bit;
      const int block_count = (rank_count_ - 1 + distance) / (2 * distance);
      for (int i = 0; i < rank_count_; ++i) {
        const network::GpuId to = gpus[(i + direction * distance + rank_count_) % rank_count_];
        for (int channel = 0; channel < plan_.channel_count; ++channel) {
          emit_fabric_edge(gpus[i], gpus[i], to, channel,
                           1.0 * block_count / rank_count_ / plan_.channel_count,
                           {make_stage_id(channel, round), make_stage_id(channel, round - 1)});
        }
      }
    }
  }

  /// Runs a ring along each torus axis in sequence, on the shard that the previous axis leaves. The buffer is
  /// split into one part per starting axis, and each part is halved between the two directions, so that all
  /// links are active.
  void visit_torus_rings() {
    const TorusGrid grid(*placement_.get_hints().torus, group_.get_gpus());
    const network::TorusPoint& dimensions = grid.get_dimensions();
    const auto axis_count = static_cast<double>(network::kAxisCount - std::ranges::count(dimensions, 1));
    std::array<double, network::kAxisCount> axis_fractions{};
    for (int first_axis = 0; first_axis < network::kAxisCount; ++first_axis) {
      double remaining_fraction =
          dimensions[first_axis] > 1 ? (plan_.collective == Collective::AllReduce ? 2 : 1) / axis_count : 0;
      for (int axis_offset = 0; axis_offset < network::kAxisCount; ++axis_offset) {
        const int axis = (first_axis + axis_offset) % network::kAxisCount;
        axis_fractions[axis] += remaining_fraction * (dimensions[axis] - 1) / dimensions[axis] / 2;
        remaining_fraction /= dimensions[axis];
      }
    }
    for (int index = 0; index < rank_count_; ++index) {
      for (int axis = 0; axis < network::kAxisCount; ++axis) {
        if (dimensions[axis] == 1) continue;
        const network::GpuId current = grid.get_gpus()[index];
        const network::GpuId next = grid.get_next_gpu(index, axis);
        emit_fabric_edge(current, current, next, 0, axis_fractions[axis], {});
        emit_fabric_edge(next, next, current, 1, axis_fractions[axis], {});
      }
    }
  }

  void visit_send_recv() {
    const auto gpus = group_.get_gpus();
    for (int i = 0; i < (plan_.is_unidirectional ? 1 : rank_count_); ++i)
      emit_send(gpus[i], gpus[(i + 1) % rank_count_], 1, {});
  }

  void visit_all_to_all(int phase_index) {
    const auto gpus = group_.get_gpus();
    const AllToAllPhase schedule = make_alltoall_phase(group_, phase_index);
    for (int i = 0; i < rank_count_; ++i) {
      std::int64_t peer_sequence = std::int64_t{schedule.preceding_round_count} * schedule.block_size;
      for (const int offset : schedule.block_offsets) {
        const int first = (i - i % schedule.block_size + offset * schedule.block_size) % rank_count_;
        for (int k = 0; k < schedule.block_size; ++k, ++peer_sequence) {
          // The send to peer number `peer_sequence` starts once the GPU has completed the receive that is
          // `concurrent_peer_count` peers earlier.
          const int peer = first + (i + k) % schedule.block_size;
          const network::GpuId to = gpus[peer];
          emit_send(gpus[i], to, get_expert_load(i, peer) * schedule.round_weight / rank_count_,
                    {make_stage_id(to.get_index(), peer_sequence),
                     make_stage_id(gpus[i].get_index(),
                                   peer_sequence - plan_.message_costs.concurrent_peer_count)});
        }
      }
    }
  }

  void visit_token_kernel() {
    for_each_token_hop(plan_, group_, [&](network::GpuId from, network::GpuId to, double fraction) {
      if (placement_.get_domain_index(from) == placement_.get_domain_index(to))
        return emit_local_edge(from, to, fraction);
      for (int channel = 0; channel < plan_.channel_count; ++channel)
        emit_fabric_edge(from, from, to, channel, fraction / plan_.channel_count, {});
    });
  }

 private:
  double get_expert_load(int sender, int receiver) const {
    return plan_.member_loads.empty()
               ? 1
               : plan_.member_loads[plan_.collective == Collective::Combine ? sender : receiver];
  }

  int count_node_gpus(int node) const { return static_cast<int>(group_.get_gpus(node).size()); }

  network::GpuId get_head_gpu(int node, int index) const {
    return node_count_ == 1 ? group_.get_gpus()[index] : group_.get_gateway(node, index);
  }

  network::GpuId get_ring_gateway(int node, int channel, bool is_egress) const {
    const int gateway_count = plan_.shape.gateway_count;
    const int index = channel % gateway_count;
    if (plan_.cross_nic == 1) return group_.get_gateway(node, index + (is_egress ? 1 : 0));
    // With `cross_nic` == 2, a ring enters and exits a node through the two gateways of a pair. That keeps
    // links on their rail only if the gateway and channel counts are even, and excludes the last of an odd
    // number of nodes.
    const bool swaps_gateways = plan_.cross_nic == 2 && gateway_count % 2 == 0 &&
                                plan_.channel_count % 2 == 0 && node < node_count_ / 2 * 2;
    return group_.get_gateway(node, swaps_gateways && is_egress != (node % 2 == 1) ? index ^ 1 : index);
  }

  void emit_local_edge(network::GpuId from, network::GpuId to, double fraction) {
    if (from != to && fraction > 0) edge_visitor_({.from = from, .to = to, .payload_fraction = fraction});
  }

  /// Emits local edges that chain all GPUs of `node`, starting at `first` and, if `last` != `first`, ending
  /// at `last`. Returns the final GPU of the chain.
  network::GpuId emit_node_chain(int node, network::GpuId first, network::GpuId last, double fraction,
                                 double return_fraction) {
    const auto gpus = group_.get_gpus(node);
    const auto start = static_cast<std::size_t>(std::ranges::find(gpus, first) - gpus.begin());
    network::GpuId current = first;
    const auto advance_to = [&](network::GpuId next) {
      emit_local_edge(current, next, fraction);
      emit_local_edge(next, current, return_fraction);
      current = next;
    };
    for (std::size_t i = 1; i < gpus.size(); ++i) {
      if (const network::GpuId gpu = gpus[(start + i) % gpus.size()]; gpu != last) advance_to(gpu);
    }
    if (last != first) advance_to(last);
    return current;
  }

  void emit_intra_node_chains(int index, double fraction) {
    for (int node = 0; node < node_count_; ++node) {
      const network::GpuId root =
          node_count_ == 1 ? group_.get_gpus()[index % rank_count_] : group_.get_gateway(node, index);
      emit_node_chain(node, root, root, fraction, fraction);
    }
  }

  /// Emits the PXN hop from `sender` to `gateway` if the plan uses PXN and the two GPUs have different NICs.
  /// Returns the GPU from which the NIC reads.
  network::GpuId emit_pxn_relay(network::GpuId sender, network::GpuId gateway, double fraction) {
    if (!plan_.uses_pxn ||
        placement_.get_local_nics(sender).first == placement_.get_local_nics(gateway).first)
      return sender;
    emit_local_edge(sender, gateway, fraction);
    return gateway;
  }

  /// Returns `gateway`, unless rails are isolated and `to` is on another rail; then returns the GPU of the
  /// same node that is on the rail of `to`.
  network::GpuId select_rail_gateway(network::GpuId to, network::GpuId gateway) const {
    if (!placement_.get_hints().has_isolated_rails) return gateway;
    const network::GpuId rail_gpu = placement_.get_same_rail_gpu(to, gateway);
    return placement_.get_local_nics(rail_gpu).first == placement_.get_local_nics(gateway).first ? gateway
                                                                                                 : rail_gpu;
  }

  /// Stripes the edge over the NICs attached to `gateway` and `to`, as NCCL does with merged ports.
  void emit_fabric_edge(network::GpuId from, network::GpuId gateway, network::GpuId to, int channel,
                        double fraction, const EdgeDependency& dependency, double critical_path_weight = 1) {
    if (const network::GpuId detour = select_rail_gateway(to, gateway); detour != gateway) {
      emit_local_edge(from, detour, fraction);
      from = gateway = detour;
    }
    const network::NicRange source_nics = placement_.get_local_nics(gateway);
    const network::NicRange destination_nics = placement_.get_local_nics(to);
    const int stripe_count = std::min(source_nics.count, destination_nics.count);
    for (int i = 0; i < stripe_count; ++i) {
      edge_visitor_({EdgeKind::Fabric, from, to, source_nics[i], destination_nics[i], channel,
                     fraction / stripe_count, 0, critical_path_weight, dependency});
    }
  }

  void emit_inter_node_tree(int gateway, int tree, int channel, double fraction) {
    for (int node = 0; node < node_count_; ++node) {
      const auto parent = find_tree_parent(node_count_, tree, node);
      if (!parent) continue;
      const network::GpuId child_gateway = group_.get_gateway(node, gateway);
      const network::GpuId parent_gateway = group_.get_gateway(parent->node_index, gateway);
      const std::int64_t up_stage = make_stage_id(gateway * kMaxChannels + channel, 0);
      const std::int64_t down_stage = up_stage + 1;
      const bool from_root = !find_tree_parent(node_count_, tree, parent->node_index);
      emit_fabric_edge(child_gateway, child_gateway, parent_gateway, channel, fraction, {up_stage, up_stage},
                       parent->subtree_span);
      emit_fabric_edge(parent_gateway, parent_gateway, child_gateway, channel, fraction,
                       {down_stage, from_root ? up_stage : down_stage}, parent->subtree_span);
    }
  }

  void emit_switch_reduction(int gateway, double fraction) {
    const double up_fraction = plan_.collective == Collective::AllGather ? fraction / node_count_ : fraction;
    const double down_fraction =
        plan_.collective == Collective::ReduceScatter ? fraction / node_count_ : fraction;
    const int stripe_count = plan_.shape.nics_per_gateway;
    for (int i = 0; i < stripe_count; ++i) {
      const network::NicId root_nic = placement_.get_local_nics(group_.get_gateway(0, gateway))[i];
      for (int node = 0; node < node_count_; ++node) {
        const network::GpuId gpu =
            select_rail_gateway(group_.get_gateway(0, gateway), group_.get_gateway(node, gateway));
        edge_visitor_({EdgeKind::Reduction, gpu, gpu, placement_.get_local_nics(gpu)[i], root_nic, gateway,
                       up_fraction / stripe_count, down_fraction / stripe_count});
      }
    }
  }

  void emit_send(network::GpuId from, network::GpuId to, double fraction, const EdgeDependency& dependency) {
    if (placement_.get_domain_index(from) == placement_.get_domain_index(to))
      return emit_local_edge(from, to, fraction);
    // PXN requires the GPU on the destination's rail to be a member of the group.
    const network::GpuId rail_gpu = placement_.get_same_rail_gpu(to, from);
    const network::GpuId gateway =
        plan_.uses_pxn && rail_gpu != from && is_member(rail_gpu) ? rail_gpu : from;
    const network::GpuId sender = emit_pxn_relay(from, gateway, fraction);
    for (int channel = 0; channel < plan_.channel_count; ++channel)
      emit_fabric_edge(sender, gateway, to, channel, fraction / plan_.channel_count, dependency);
  }

  bool is_member(network::GpuId gpu) {
    if (sorted_gpus_.empty()) {
      sorted_gpus_.assign(group_.get_gpus().begin(), group_.get_gpus().end());
      std::ranges::sort(sorted_gpus_);
    }
    return std::ranges::binary_search(sorted_gpus_, gpu);
  }

  const CollectivePlan& plan_;
  const GpuGroup& group_;
  const network::RankPlacement& placement_;
  const std::function<void(const Edge&)>& edge_visitor_;
  int node_count_;
  int rank_count_;
  std::vector<network::GpuId> sorted_gpus_;
};

}  // namespace

void for_each_edge(const CollectivePlan& plan, const GpuGroup& group,
                   const std::function<void(const Edge&)>& visit) {
  EdgeEnumerator enumerator(plan, group, visit);
  switch (plan.algorithm) {
    case scenario::Algorithm::Ring:
      return enumerator.visit_ring();
    case scenario::Algorithm::Tree:
      return enumerator.visit_tree();
    case scenario::Algorithm::Nvls:
    case scenario::Algorithm::NvlsTree:
      return enumerator.visit_nvls();
    case scenario::Algorithm::Pat:
      return enumerator.visit_pat();
    case scenario::Algorithm::CollNetDirect:
      return enumerator.visit_collnet_direct();
    case scenario::Algorithm::CollNetChain:
      return enumerator.visit_collnet_chain();
    case scenario::Algorithm::ByAxis:
      return enumerator.visit_torus_rings();
    case scenario::Algorithm::P2p:
      if (plan.uses_dedicated_queue_pairs) return enumerator.visit_token_kernel();
      if (plan.collective != Collective::AllToAll && !is_token_routing(plan.collective))
        return enumerator.visit_send_recv();
      for (int phase = 0; phase < plan.phase_count; ++phase) enumerator.visit_all_to_all(phase);
  }
}

}  // namespace fabricast::workload
