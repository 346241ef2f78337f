#include "engine/packet/collective_builder.hpp"

#include <algorithm>
#include <map>

#include "engine/core/scale_up.hpp"

namespace fabricast::engine::packet {
namespace {

class CollectiveBuilder {
 public:
  CollectiveBuilder(const CollectiveOperation& operation, PacketNetwork& network, QueuePairTable& queue_pairs)
      : operation_(operation),
        network_(network),
        queue_pairs_(queue_pairs),
        context_(network.get_config().context),
        scale_up_(context_.placement) {}

  BuiltCollective build_collective() {
    built_collective_.repeat_count = operation_.repeat_count;
    for (const auto& instance : operation_.instances) add_instance(*instance.plan, *instance.gpu_group);
    for (const auto& [host_index, host_load] : host_loads_) {
      CollectiveProxy& proxy = network_.get_host(host_index).get_proxy();
      HostCollectiveState& state = proxy.collective_states[host_load.state_index];
      state.end_send_channel = static_cast<std::int32_t>(proxy.send_channels.size());
      state.end_receive_channel = static_cast<std::int32_t>(proxy.receive_channels.size());
      for (const auto& [resource, busy_seconds] : host_load.busy_seconds) {
        if (seconds(busy_seconds) > state.busy_time)
          std::tie(state.bottleneck_resource, state.busy_time) = std::pair(resource, seconds(busy_seconds));
      }
      built_collective_.participants.push_back({host_index, host_load.state_index});
    }
    std::ranges::sort(built_collective_.tree_links);
    built_collective_.tree_links.erase(std::ranges::unique(built_collective_.tree_links).begin(),
                                       built_collective_.tree_links.end());
    return std::move(built_collective_);
  }

 private:
  struct HostLoad {
    std::int32_t state_index = 0;
    /// Busy time of each scale-up resource, keyed by resource index.
    std::map<int, double> busy_seconds;
  };
  struct PendingDependency {
    int host_index = 0;
    std::int32_t send_channel_index = 0;
    std::int64_t dependency_key = 0;
  };

  void add_instance(const workload::CollectivePlan& plan, const workload::GpuGroup& group) {
    plan_ = &plan;
    min_duration_ = Duration();
    for (const workload::DependencyChainCost& chain : plan.time_bounds) {
      if (chain.crossing_count == 0) min_duration_ = std::max(min_duration_, chain.fixed_time);
    }
    const Duration tail_latency = std::max(
        plan.pipeline_fill.fixed_time - plan.message_costs.posting_delay * plan.pipeline_fill.crossing_count,
        network_.get_lookahead());
    for (int node = 0; node < group.get_shape().node_count; ++node) {
      const int host_index = get_host_index(group.get_gpus(node).front());
      HostCollectiveState& state =
          network_.get_host(host_index).get_proxy().collective_states[get_host_load(host_index).state_index];
      state.tail_latency = std::max(state.tail_latency, tail_latency);
      state.min_duration = std::max(state.min_duration, min_duration_);
    }
    workload::for_each_edge(plan, group, [&](const workload::Edge& edge) { add_edge(edge); });
    flush_reduction_trees();
    for (const PendingDependency& dependency : std::exchange(pending_dependencies_, {})) {
      CollectiveProxy& proxy = network_.get_host(dependency.host_index).get_proxy();
      for (const std::int32_t input :
           producer_channels_by_stage_[{dependency.host_index, dependency.dependency_key}]) {
        proxy.send_channels[dependency.send_channel_index].input_channels.push_back(input);
        proxy.receive_channels[input].dependent_channels.push_back(dependency.send_channel_index);
      }
    }
    producer_channels_by_stage_.clear();
  }

  int get_host_index(network::GpuId gpu) const { return context_.placement.get_domain_index(gpu); }

  HostLoad& get_host_load(int host_index) {
    const auto [entry, inserted] = host_loads_.try_emplace(host_index);
    if (inserted) {
      CollectiveProxy& proxy = network_.get_host(host_index).get_proxy();
      entry->second.state_index = static_cast<std::int32_t>(proxy.collective_states.size());
      proxy.collective_states.push_back(
          {.first_send_channel = static_cast<std::int32_t>(proxy.send_channels.size()),
           .first_receive_channel = static_cast<std::int32_t>(proxy.receive_channels.size())});
    }
    return entry->second;
  }

  void add_edge(const workload::Edge& edge) {
    scale_up_.for_each_load(*plan_, edge, [&](int resource, double size_fraction) {
      get_host_load(scale_up_.get_domain(resource)).busy_seconds[resource] +=
          plan_->size.to_double() * size_fraction / scale_up_.get_capacity(resource).count();
    });
    if (edge.kind == workload::EdgeKind::Fabric) add_connection(edge);
    if (edge.kind == workload::EdgeKind::Reduction) {
      if (!tree_members_.empty() && tree_members_.front().to_nic != edge.to_nic) flush_reduction_trees();
      tree_members_.push_back(edge);
    }
  }

  /// Returns the number of messages on `edge`: proportional to `edge.payload_fraction` for PAT, whose rounds
  /// differ in size, and otherwise `plan_->message_count`.
  std::int64_t count_messages(const workload::Edge& edge) const {
    if (plan_->algorithm != Algorithm::Pat) return plan_->message_count;
    return std::max<std::int64_t>(1, std::llround(plan_->size * edge.payload_fraction / plan_->slice_size));
  }

  SendChannel make_send_channel(const workload::Edge& edge) {
    SendChannel send_channel{.state_index = get_host_load(get_host_index(edge.from)).state_index,
                             .message_count = count_messages(edge)};
    send_channel.packet_interval_factor = static_cast<float>(1 / plan_->nic_efficiency);
    send_channel.window_size = static_cast<std::int32_t>(
        std::min<std::int64_t>(plan_->message_costs.window_size, send_channel.message_count));
    send_channel.message_size = compute_message_size(edge.payload_fraction, send_channel.message_count);
    send_channel.message_interval = min_duration_ / send_channel.message_count;
    send_channel.posting_delay = plan_->message_costs.posting_delay;
    // Delay the first message only in a pipeline (`messages_per_step` == 0), where the network crossing adds
    // to `message_interval`. A ring's step time includes the crossing.
    send_channel.delays_first_message = plan_->message_costs.messages_per_step == 0;
    send_channel.initial_message_count =
        std::int64_t{plan_->message_costs.messages_per_step} * edge.dependency.sender_gpu_count;
    send_channel.waits_for_all_inputs = plan_->algorithm == Algorithm::P2p;
    if (plan_->algorithm == Algorithm::Pat) {
      // PAT rounds share one thread block, so scale `message_interval` by the round's payload fraction. Add
      // it to `posting_delay`, because a round cannot start before its input arrives.
      const workload::GroupShape& shape = plan_->shape;
      send_channel.message_interval = send_channel.message_interval *
                                      (edge.payload_fraction * plan_->channel_count * shape.nics_per_gateway *
                                       shape.rank_count / (shape.rank_count - 1));
      send_channel.posting_delay += send_channel.message_interval;
      send_channel.delays_first_message = false;
    }
    return send_channel;
  }

  ReceiveChannel make_receive_channel(const workload::Edge& edge, const SendChannel& source,
                                      double size_fraction) {
    ReceiveChannel receive_channel{.state_index = get_host_load(get_host_index(edge.to)).state_index,
                                   .message_count = source.message_count,
                                   .message_size = compute_message_size(size_fraction, source.message_count)};
    receive_channel.payload_fraction =
        plan_->size.to_double() * size_fraction /
        (receive_channel.message_size * receive_channel.message_count).to_double();
    receive_channel.relay_delay =
        plan_->message_costs.relay_delay * std::max(0, edge.dependency.receiver_gpu_count - 1);
    receive_channel.received_bytes.resize(source.window_size);
    return receive_channel;
  }

  Bytes compute_message_size(double size_fraction, std::int64_t message_count) const {
    return std::max(Bytes(1), plan_->size * (size_fraction * plan_->get_wire_overhead_factor() /
                                             static_cast<double>(message_count)));
  }

  void add_connection(const workload::Edge& edge) {
    SendChannel send_channel = make_send_channel(edge);
    ReceiveChannel receive_channel = make_receive_channel(edge, send_channel, edge.payload_fraction);
    const ConnectionKey key{operation_.communicator_id + edge.channel, edge.from_nic, edge.to_nic,
                            operation_.traffic_class};
    const int queue_pair_count = context_.count_queue_pairs(*plan_);
    send_channel.stripe_count =
        context_.nccl_settings.ib_split_data_on_qps ? queue_pair_count : context_.get_stripe_count();
    std::vector<int> queue_pair_indices(
        std::min<std::int64_t>(queue_pair_count, send_channel.message_count * send_channel.stripe_count));
    // Edges that share a connection continue the round-robin over its queue pairs where the previous edge
    // stopped.
    int local_next_index = 0;
    int& next_index = plan_->edges_per_connection > 1 && queue_pair_count > 1
                          ? next_queue_pair_indices_[hash_integers(key.connection_id, key.from.get_index(),
                                                                   key.to.get_index())]
                          : local_next_index;
    for (int& queue_pair_index : queue_pair_indices) queue_pair_index = next_index++ % queue_pair_count;
    connect_channels(key, queue_pair_indices, std::move(send_channel), std::move(receive_channel),
                     queue_pairs_);

    const int sender_host = get_host_index(edge.from);
    const int receiver_host = get_host_index(edge.to);
    const auto get_last_index = [](const auto& channels) {
      return static_cast<std::int32_t>(channels.size()) - 1;
    };
    if (edge.dependency.produced_stage != workload::EdgeDependency::kNoStage)
      producer_channels_by_stage_[{receiver_host, edge.dependency.produced_stage}].push_back(
          get_last_index(network_.get_host(receiver_host).get_proxy().receive_channels));
    if (edge.dependency.required_stage != workload::EdgeDependency::kNoStage)
      pending_dependencies_.push_back(
          {sender_host, get_last_index(network_.get_host(sender_host).get_proxy().send_channels),
           edge.dependency.required_stage});
  }

  /// Builds one reduction tree per NIC port from `tree_members_`, each carrying 1 / `port_count` of the data.
  void flush_reduction_trees() {
    if (tree_members_.empty()) return;
    const int port_count = context_.topology.get_ports_per_nic();
    for (workload::Edge& member : tree_members_) {
      member.payload_fraction /= port_count;
      member.return_fraction /= port_count;
    }
    for (int port = 0; port < port_count; ++port) add_reduction_tree(port);
    tree_members_.clear();
  }

  /// Builds the reduction tree for NIC port `port` from the static routes to `anchor`. The highest-tier
  /// switch becomes the root.
  void add_reduction_tree(int port) {
    const network::Topology& topology = context_.topology;
    const network::NicId anchor = tree_members_.front().to_nic;
    std::map<network::NodeId, std::vector<network::LinkId>> links_by_node;
    network::NodeId root = topology.get_link(topology.get_uplink(anchor)).to;
    const auto add_cable = [&](network::LinkId id) {
      const network::Link& link = topology.get_link(id);
      if (std::ranges::count(links_by_node[link.from], id) > 0) return;
      links_by_node[link.from].push_back(id);
      links_by_node[link.to].push_back(link.reverse);
      if (topology.get_node(link.to).tier > topology.get_node(root).tier) root = link.to;
    };
    std::map<network::NodeId, const workload::Edge*> member_by_node;
    for (const workload::Edge& member : tree_members_) {
      member_by_node[network::to_node_id(member.from_nic)] = &member;
      if (member.from_nic == anchor) continue;
      if (context_.network_state != nullptr)
        built_collective_.tree_branches.push_back({{member.from_nic, anchor}, port});
      network::walk_path(
          topology, member.from_nic, anchor,
          [&](network::NodeId current_node) { return context_.get_tree_link(current_node, anchor, port); },
          add_cable);
    }

    struct TreeVisit {
      network::NodeId node;
      /// `uplink` is the link towards the root; `parent_slot` is the tree's slot in the parent switch.
      network::LinkId uplink;
      std::int32_t parent_slot = 0;
    };
    for (std::vector<TreeVisit> pending{{root}}; !pending.empty();) {
      const TreeVisit visit = pending.back();
      pending.pop_back();
      const std::int32_t slot = topology.is_nic(visit.node)
                                    ? add_tree_member(*member_by_node.at(visit.node), visit.parent_slot)
                                    : add_tree_switch(visit.node, visit.uplink, visit.parent_slot);
      if (visit.uplink.is_valid()) {
        const network::Link& uplink = topology.get_link(visit.uplink);
        network_.get_switch(uplink.to).get_reduction_nodes()[visit.parent_slot].children.push_back(
            {get_port_index(uplink.reverse), slot});
        if (!topology.is_nic_internal_switch(uplink.to)) built_collective_.tree_links.push_back(visit.uplink);
      }
      for (const network::LinkId downlink : links_by_node[visit.node]) {
        if (downlink != visit.uplink)
          pending.push_back({topology.get_link(downlink).to, topology.get_link(downlink).reverse, slot});
      }
    }
    ++built_collective_.tree_count;
  }

  int get_port_index(network::LinkId link) const {
    return link.get_index() -
           context_.topology.get_node(context_.topology.get_link(link).from).links.first.get_index();
  }

  std::int32_t add_tree_switch(network::NodeId node, network::LinkId uplink, std::int32_t parent_slot) {
    std::vector<ReductionNode>& reductions = network_.get_switch(node).get_reduction_nodes();
    reductions.push_back({.parent = {uplink.is_valid() ? get_port_index(uplink) : -1, parent_slot},
                          .up_message_size = compute_message_size(tree_members_.front().payload_fraction,
                                                                  plan_->message_count),
                          .down_message_size = compute_message_size(tree_members_.front().return_fraction,
                                                                    plan_->message_count)});
    return static_cast<std::int32_t>(reductions.size()) - 1;
  }

  /// Adds the send and receive channels of tree member `edge`, and returns the receive channel's index. Each
  /// received result increments the send channel's `cleared_message_count`.
  std::int32_t add_tree_member(const workload::Edge& edge, std::int32_t leaf_slot) {
    CollectiveProxy& proxy = network_.get_host(get_host_index(edge.from)).get_proxy();
    SendChannel send_channel = make_send_channel(edge);
    send_channel.sender_slots.push_back(
        queue_pairs_.open_reduction_sender(edge.from_nic, operation_.traffic_class, leaf_slot));
    ReceiveChannel receive_channel = make_receive_channel(edge, send_channel, edge.return_fraction);
    receive_channel.cleared_channel_index = static_cast<std::int32_t>(proxy.send_channels.size());
    proxy.send_channels.push_back(std::move(send_channel));
    proxy.receive_channels.push_back(std::move(receive_channel));
    return static_cast<std::int32_t>(proxy.receive_channels.size()) - 1;
  }

  const CollectiveOperation& operation_;
  PacketNetwork& network_;
  QueuePairTable& queue_pairs_;
  const SimulationContext& context_;
  ScaleUpModel scale_up_;
  BuiltCollective built_collective_;
  std::map<int, HostLoad> host_loads_;

  // State of the collective instance being added.
  const workload::CollectivePlan* plan_ = nullptr;
  /// Minimum processing time of the instance's thread blocks, independent of link bandwidth.
  Duration min_duration_;
  absl::flat_hash_map<std::pair<int, std::int64_t>, absl::InlinedVector<std::int32_t, 2>>
      producer_channels_by_stage_;
  std::vector<PendingDependency> pending_dependencies_;
  absl::flat_hash_map<std::uint64_t, int> next_queue_pair_indices_;
  /// Edges of the reduction tree being collected.
  std::vector<workload::Edge> tree_members_;
};

}  // namespace

BuiltCollective build_packet_collective(const CollectiveOperation& operation, PacketNetwork& network,
                                        QueuePairTable& queue_pairs) {
  return CollectiveBuilder(operation, network, queue_pairs).build_collective();
}

}  // namespace fabricast::engine::packet
