#include "engine/flow/route_builder.hpp"

#include <algorithm>

namespace fabricast::engine {
namespace {

/// Lower bound on a link's traffic fraction, which prevents a repeatedly split load from rounding to zero.
constexpr double kMinTrafficFraction = 1e-12;
/// Number of increments in which traffic moves to detours.
constexpr int kDetourIncrementCount = 8;

/// Returns the bytes sent per byte delivered, including headers and retransmissions. Go-back-N resends one
/// RTT of a queue pair's traffic, which uses `nic_fraction` of its NIC. Link-level retry resends one link
/// round trip.
double compute_wire_overhead(const SimulationContext& context, double loss_rate, Duration one_way_latency,
                             double nic_fraction) {
  const Fabric& fabric = context.fabric;
  const Bytes packet_size = fabric.mtu + fabric.header_size;
  const Duration retransmit_time = fabric.switch_settings.link_retry ? fabric.hop_latency * 2
                                   : fabric.recovery == Recovery::GoBackN
                                       ? one_way_latency * (2 * nic_fraction)
                                       : Duration();
  const double retransmitted_packets =
      context.placement.get_server().nic_rate * retransmit_time / packet_size +
      (fabric.recovery == Recovery::GoBackN && !fabric.switch_settings.link_retry ? fabric.get_reorder_limit()
                                                                                  : 0);
  return packet_size / fabric.mtu * (1 + loss_rate * retransmitted_packets) / (1 - loss_rate);
}

/// Returns the rate of link `id`, limited to one virtual lane's credit window per link round trip.
Rate compute_usable_rate(const SimulationContext& context, network::LinkId id) {
  const network::Link& link = context.topology.get_link(id);
  const Fabric& fabric = context.fabric;
  if (fabric.flow_control != FlowControl::Credit || !fabric.switch_settings.virtual_lane_buffer ||
      link.to < context.topology.get_first_switch())
    return link.rate;
  const Bytes packet_size = fabric.mtu + fabric.header_size;
  const Bytes credit_window =
      packet_size * std::max(1.0, std::floor(*fabric.switch_settings.virtual_lane_buffer / packet_size));
  return std::min(link.rate, credit_window / (context.get_link_delay(id) * 2 + packet_size / link.rate));
}

}  // namespace

DependencyChainTimes compute_chain_times(const CollectiveOperation& operation, const RouteMetrics& metrics,
                                         Rate nic_rate) {
  const auto compute_chain_time = [&](const workload::DependencyChainCost& chain) {
    const Duration crossing_time = metrics.mean_one_way_latency + chain.message_size / nic_rate;
    return (chain.fixed_time + crossing_time * chain.crossing_count) * (1.0 * operation.repeat_count);
  };
  DependencyChainTimes times;
  for (const CollectiveInstance& instance : operation.instances) {
    for (const workload::DependencyChainCost& pacing_chain : instance.plan->time_bounds)
      times.min_duration = std::max(times.min_duration, compute_chain_time(pacing_chain));
    times.tail_latency = std::max(times.tail_latency, compute_chain_time(instance.plan->pipeline_fill));
  }
  return times;
}

RouteBuilder::RouteBuilder(const SimulationContext& context)
    : context_(context),
      scale_up_(context.placement),
      splitter_(context),
      balances_per_packet_(context.fabric.is_per_packet_balanced()),
      first_trunk_index_(context.topology.get_links().size()),
      first_scale_up_index_(first_trunk_index_ + context.routes.get_trunk_count()),
      resource_loads_(first_scale_up_index_ + scale_up_.get_resource_count()),
      tree_visit_markers_(context.fabric.in_switch_reduction ? first_trunk_index_ : 0) {}

std::vector<Rate> RouteBuilder::compute_capacities() const {
  std::vector<Rate> capacities(resource_loads_.size());
  for (int index = 0; index < first_trunk_index_; ++index) {
    capacities[index] = compute_usable_rate(context_, network::LinkId(index));
    const network::TrunkId trunk = context_.routes.get_trunk(network::LinkId(index));
    if (trunk.is_valid()) capacities[first_trunk_index_ + trunk.get_index()] += capacities[index];
  }
  for (int index = 0; index < scale_up_.get_resource_count(); ++index)
    capacities[first_scale_up_index_ + index] = scale_up_.get_capacity(index);
  return capacities;
}

BuiltRoute RouteBuilder::build_route(const CollectiveOperation& operation, const FlowResourceGraph& graph) {
  graph_ = &graph;
  for (const CollectiveInstance& instance : operation.instances) {
    const int queue_pair_count = context_.count_queue_pairs(*instance.plan);
    tree_anchor_ = network::NicId();
    workload::for_each_edge(*instance.plan, *instance.gpu_group, [&](const workload::Edge& edge) {
      add_edge(*instance.plan, edge, operation.communicator_id, queue_pair_count);
    });
  }
  // Scale by `edges_per_connection` and `phase_count`, because edges that share a queue pair count as one
  // queue pair, as do the queue pairs of consecutive phases.
  const workload::CollectivePlan& plan = *operation.instances.front().plan;
  metrics_.max_queue_pair_fraction *= plan.edges_per_connection * plan.phase_count;
  return finish_route();
}

BuiltRoute RouteBuilder::build_route(const workload::Flow& flow, const FlowResourceGraph& graph) {
  graph_ = &graph;
  record_path(add_connection({flow.from, flow.to, flow.flow_id, context_.count_queue_pairs(flow), 1, 1}), 1,
              1);
  return finish_route();
}

void RouteBuilder::add_edge(const workload::CollectivePlan& plan, const workload::Edge& edge,
                            std::uint64_t communicator_id, int queue_pair_count) {
  scale_up_.for_each_load(plan, edge, [&](int resource, double size_fraction) {
    add_resource_load(ResourceId(first_scale_up_index_ + resource), size_fraction);
  });
  if (edge.kind == workload::EdgeKind::Local) {
    max_local_fraction_ = std::max(max_local_fraction_, edge.payload_fraction);
  } else if (edge.kind == workload::EdgeKind::Reduction) {
    if (std::exchange(tree_anchor_, edge.to_nic) != edge.to_nic) ++tree_index_;
    PathMetrics path;
    for (int port = 0; port < context_.topology.get_ports_per_nic(); ++port)
      path = add_reduction_path(edge, plan.nic_efficiency, port);
    record_path(path, edge.return_fraction, edge.critical_path_weight);
  } else {
    const Connection connection{edge.from_nic,
                                edge.to_nic,
                                communicator_id + edge.channel,
                                queue_pair_count,
                                edge.payload_fraction * plan.get_wire_overhead_factor(),
                                plan.nic_efficiency};
    record_path(add_connection(connection), edge.payload_fraction, edge.critical_path_weight);
  }
}

RouteBuilder::PathMetrics RouteBuilder::add_connection(const Connection& connection) {
  const network::Topology& topology = context_.topology;
  metrics_.max_queue_pair_fraction =
      std::max(metrics_.max_queue_pair_fraction, connection.size_fraction / connection.queue_pair_count);
  ++metrics_.connection_count;

  const network::LinkId first_link = topology.get_uplink(connection.from);
  const network::LinkId last_link = topology.get_link(topology.get_uplink(connection.to)).reverse;
  const network::NodeId first_switch = topology.get_link(first_link).to;
  const network::NodeId last_switch = topology.get_link(last_link).from;
  max_nic_fraction_ = std::max(max_nic_fraction_, resource_loads_[ResourceId(first_link.get_index())] +
                                                      connection.size_fraction / connection.nic_efficiency);
  path_links_.clear();
  SwitchPairDemand* const demand = balances_per_packet_ && context_.routes.get_trunk_count() == 0
                                       ? &get_demand(first_switch, last_switch, connection.to)
                                       : nullptr;
  PathMetrics path = demand != nullptr ? demand->path : trace_paths(first_switch, last_switch, connection);
  extend_path(path, first_link, 1);
  extend_path(path, last_link, 1);

  double size_fraction = connection.size_fraction;
  if (context_.network_state != nullptr) {
    record_faults(connection, path);
    const Duration one_way_latency =
        context_.fabric.nic_latency + context_.fabric.hop_latency * (path.hop_count - 1);
    const auto compute_overhead = [&](double loss_rate) {
      return compute_wire_overhead(context_, std::min(loss_rate, 0.999), one_way_latency,
                                   1.0 / connection.queue_pair_count);
    };
    size_fraction *=
        compute_overhead(context_.loss_rate + path.loss_rate) / compute_overhead(context_.loss_rate);
  }
  add_link_load(first_link, size_fraction / connection.nic_efficiency);
  add_link_load(last_link, size_fraction / connection.nic_efficiency);
  if (demand != nullptr) demand->size_fraction += size_fraction;
  for (const LinkFraction& path_link : path_links_)
    add_link_load(path_link.link, size_fraction * path_link.traffic_fraction);
  return path;
}

RouteBuilder::PathMetrics RouteBuilder::trace_paths(network::NodeId first_switch, network::NodeId last_switch,
                                                    const Connection& connection) {
  const network::Topology& topology = context_.topology;
  const network::Routes& routes = context_.routes;
  const LoadBalancing balancing = context_.fabric.load_balancing;
  const int path_count = context_.fabric.uses_path_hashing() || context_.get_stripe_count() > 1
                             ? connection.queue_pair_count
                             : 1;
  const std::uint64_t connection_hash =
      context_.hash_connection(connection.connection_id, connection.from, connection.to);
  PathMetrics path;
  for (int queue_pair_index = 0; queue_pair_index < path_count && first_switch != last_switch;
       ++queue_pair_index) {
    const network::FlowLabel hash =
        network::make_flow_label(connection_hash, queue_pair_index, topology.get_ports_per_nic());
    for (network::NodeId node = first_switch; node != last_switch;) {
      const network::NextHopSet next_hops = routes.get_next_hops(node, connection.to);
      if (next_hops.count == 0) return {.is_disconnected = true};
      const network::LinkId link =
          topology.is_nic_internal_switch(node) ? network::select_nic_port_link(next_hops, hash)
          : balancing == LoadBalancing::Static  ? routes.get_static_next_hop(node, connection.to)
          : balancing == LoadBalancing::Flowlet ? select_least_loaded_link(next_hops, hash, node)
                                                : network::select_ecmp_next_hop(next_hops, hash, node);
      // With flowlets, add the load immediately so that select_least_loaded_link() includes it for the
      // following queue pairs.
      balancing == LoadBalancing::Flowlet ? add_link_load(link, connection.size_fraction / path_count)
                                          : path_links_.push_back({link, 1.0 / path_count});
      extend_path(path, link, 1.0 / path_count);
      node = topology.get_link(link).to;
    }
  }
  return path;
}

RouteBuilder::SwitchPairDemand& RouteBuilder::get_demand(network::NodeId first_switch,
                                                         network::NodeId last_switch, network::NicId to) {
  const auto [entry, inserted] =
      demand_indices_.try_emplace({first_switch.get_index(), last_switch.get_index()}, demands_.size());
  if (inserted) {
    const std::vector<LinkFraction>& link_fractions = splitter_.split_traffic(first_switch, to, false);
    PathMetrics path{.is_disconnected = link_fractions.empty() && first_switch != last_switch};
    for (const LinkFraction& path_link : link_fractions)
      extend_path(path, path_link.link, path_link.traffic_fraction);
    demands_.push_back({first_switch, to, path});
  }
  return demands_[entry->second];
}

/// Adds link `id`, weighted by `traffic_fraction`, to `path`. A NIC-internal link does not increase
/// `hop_count`.
void RouteBuilder::extend_path(PathMetrics& path, network::LinkId id, double traffic_fraction) const {
  const network::Link& link = context_.topology.get_link(id);
  if (std::max(link.from, link.to) >= context_.topology.get_first_switch())
    path.hop_count += traffic_fraction;
  path.delay += link.delay * traffic_fraction;
  if (context_.network_state == nullptr) return;
  const LinkState& state = context_.network_state->get_link_state(id);
  path.is_disconnected |= state.is_down;
  if (state.is_down) path.failed_link = id;
  if (state.bit_error_rate > 0)
    path.loss_rate +=
        traffic_fraction * state.compute_loss_rate(context_.fabric.mtu + context_.fabric.header_size);
}

network::LinkId RouteBuilder::find_storm_link(network::NicId nic) const {
  const network::LinkId ingress_link =
      context_.topology.get_link(context_.topology.get_port_links(nic).first).reverse;
  return context_.network_state->get_link_state(ingress_link).has_pause_storm ? ingress_link
                                                                              : network::LinkId();
}

void RouteBuilder::record_disconnection(NicPair pair, const PathMetrics& path) {
  // Check `pair.from` as well, because a sender in a pause storm receives no ACKs.
  const network::LinkId storm_link =
      find_storm_link(pair.to).is_valid() ? find_storm_link(pair.to) : find_storm_link(pair.from);
  if ((path.is_disconnected || storm_link.is_valid()) &&
      (!metrics_.disconnected_pair.from.is_valid() || metrics_.storm_link.is_valid())) {
    metrics_.disconnected_pair = pair;
    metrics_.storm_link = storm_link;
    metrics_.failed_link = path.failed_link;
  }
}

void RouteBuilder::record_faults(const Connection& connection, const PathMetrics& path) {
  const network::Topology& topology = context_.topology;
  record_disconnection({connection.from, connection.to}, path);
  metrics_.loss_rate += path.loss_rate;
  metrics_.mean_squared_loss_rate += path.loss_rate * path.loss_rate;
  const network::LinkId ingress_link = find_storm_link(connection.to);
  if (!ingress_link.is_valid()) return;
  const network::LinkId first_link = topology.get_uplink(connection.from);
  metrics_.storm_path_links.emplace_back(ingress_link, first_link);
  for (const LinkFraction& path_link :
       balances_per_packet_ ? splitter_.split_traffic(topology.get_link(first_link).to, connection.to, false)
                            : path_links_)
    metrics_.storm_path_links.emplace_back(ingress_link, path_link.link);
}

void RouteBuilder::split_demands() {
  for (const SwitchPairDemand& demand : demands_) {
    for (const LinkFraction& path_link : splitter_.split_traffic(demand.from, demand.to, false))
      add_link_load(path_link.link,
                    demand.size_fraction * std::max(path_link.traffic_fraction, kMinTrafficFraction));
  }
  if (context_.fabric.load_balancing == LoadBalancing::Adaptive && context_.routes.get_detour_hop() >= 0)
    apply_detours();
  demands_.clear();
  demand_indices_.clear();
}

RouteBuilder::PathCost RouteBuilder::compute_path_cost(std::span<const LinkFraction> link_fractions,
                                                       double added_fraction) const {
  const Rate line_rate = context_.topology.get_link(context_.topology.get_uplink(network::NicId(0))).rate;
  PathCost path_cost;
  for (const LinkFraction& path_link : link_fractions) {
    const ResourceId resource(path_link.link.get_index());
    const double route_load =
        (resource_loads_[resource] + added_fraction * path_link.traffic_fraction) / max_nic_fraction_;
    const double load = graph_->get_demand_ratio(resource) +
                        route_load * (line_rate / context_.topology.get_link(path_link.link).rate);
    path_cost.max_utilization = std::max(path_cost.max_utilization, load);
    path_cost.cost += path_link.traffic_fraction * load * load * load * load;
  }
  return path_cost;
}

/// Approximates adaptive routing: moves each demand to its detours in up to kDetourIncrementCount increments,
/// while its minimal path is overloaded and the detour has a lower cost.
void RouteBuilder::apply_detours() {
  for (int round = 0; round < kDetourIncrementCount; ++round) {
    for (SwitchPairDemand& demand : demands_) {
      if (demand.is_converged) continue;
      const double increment = demand.size_fraction / kDetourIncrementCount * (1 - 1e-9);
      path_links_ = splitter_.split_traffic(demand.from, demand.to, false);
      const PathCost minimal_cost = compute_path_cost(path_links_, 0);
      demand.is_converged = minimal_cost.max_utilization <= 1 + 1e-6;
      if (demand.is_converged) continue;
      for (const LinkFraction& path_link : path_links_)
        add_link_load(path_link.link, -increment * path_link.traffic_fraction);
      const std::vector<LinkFraction>& detour = splitter_.split_traffic(demand.from, demand.to, true);
      demand.is_converged = detour.empty() || compute_path_cost(detour, increment).cost >= minimal_cost.cost;
      for (const LinkFraction& path_link : demand.is_converged ? path_links_ : detour)
        add_link_load(path_link.link, increment * std::max(path_link.traffic_fraction, kMinTrafficFraction));
    }
  }
}

/// Adds the loads of the reduction tree path of `edge` on NIC port `port`. The static routes to one NIC form
/// a tree, and each link is counted once regardless of the fan-in.
RouteBuilder::PathMetrics RouteBuilder::add_reduction_path(const workload::Edge& edge, double nic_efficiency,
                                                           int port) {
  const network::Topology& topology = context_.topology;
  const double port_count = topology.get_ports_per_nic();
  metrics_.max_queue_pair_fraction =
      std::max({metrics_.max_queue_pair_fraction, edge.payload_fraction / port_count,
                edge.return_fraction / port_count});
  PathMetrics path;
  if (edge.from_nic == edge.to_nic) return path;
  for (network::LinkId link = topology.get_uplink(edge.from_nic); link.is_valid() && !path.is_disconnected;) {
    const network::Link& cable = topology.get_link(link);
    extend_path(path, link, 1);
    const bool is_uplink =
        topology.is_nic(cable.from) || topology.get_node(cable.to).tier > topology.get_node(cable.from).tier;
    const network::LinkId uplink = is_uplink ? link : cable.reverse;
    TreeVisitMarker& mark = tree_visit_markers_[uplink];
    if (mark.tree_index != tree_index_) mark = {tree_index_};
    if ((std::exchange(mark.port_mask, mark.port_mask | 1U << port) >> port & 1U) == 0) {
      const double efficiency = topology.is_nic(topology.get_link(uplink).from) ? nic_efficiency : 1;
      add_link_load(uplink, edge.payload_fraction / port_count / efficiency);
      add_link_load(topology.get_link(uplink).reverse, edge.return_fraction / port_count / efficiency);
    }
    if (topology.is_nic(cable.to)) break;
    link = context_.get_tree_link(cable.to, edge.to_nic, port);
    path.is_disconnected |= !link.is_valid();
  }
  if (context_.network_state != nullptr) {
    record_disconnection({edge.from_nic, edge.to_nic}, path);
  } else if (path.is_disconnected) {
    metrics_.disconnected_pair = {edge.from_nic, edge.to_nic};
  }
  return path;
}

network::LinkId RouteBuilder::select_least_loaded_link(const network::NextHopSet& next_hops,
                                                       network::FlowLabel hash, network::NodeId node) const {
  const auto get_load = [&](network::LinkId link) {
    const ResourceId resource(link.get_index());
    return graph_->get_demand_ratio(resource) * max_nic_fraction_ + resource_loads_[resource];
  };
  const int start = network::compute_ecmp_index(hash, node, next_hops.count);
  network::LinkId best = next_hops[start];
  double min_load = get_load(best);
  for (int i = 1; i < next_hops.count && min_load > 0; ++i) {
    const network::LinkId link =
        next_hops[start + i < next_hops.count ? start + i : start + i - next_hops.count];
    if (const double other_load = get_load(link); other_load < min_load) {
      best = link;
      min_load = other_load;
    }
  }
  return best;
}

void RouteBuilder::add_link_load(network::LinkId link, double size_fraction) {
  const network::TrunkId trunk = balances_per_packet_ ? context_.routes.get_trunk(link) : network::TrunkId();
  if (context_.network_state != nullptr)
    size_fraction *= context_.network_state->get_link_state(link).slowdown;
  add_resource_load(ResourceId(trunk.is_valid() ? first_trunk_index_ + trunk.get_index() : link.get_index()),
                    size_fraction);
}

void RouteBuilder::add_resource_load(ResourceId resource, double size_fraction) {
  if (resource_loads_[resource] == 0) used_resources_.push_back(resource);
  resource_loads_[resource] += size_fraction;
}

void RouteBuilder::record_path(PathMetrics path, double payload_fraction, double criticality) {
  metrics_.payload_fraction += payload_fraction;
  if (path.hop_count > 2.001) metrics_.spine_fraction += payload_fraction;
  if (path.hop_count == 0) return;
  weighted_hop_sum_ += path.hop_count * criticality;
  weighted_delay_sum_ += path.delay.to_double() * criticality;
  path_weight_sum_ += criticality;
}

BuiltRoute RouteBuilder::finish_route() {
  const Fabric& fabric = context_.fabric;
  split_demands();
  BuiltRoute route{{}, std::exchange(metrics_, {})};
  RouteMetrics& metrics = route.metrics;
  metrics.loss_rate /= std::max(1, metrics.connection_count);
  metrics.mean_squared_loss_rate /= std::max(1, metrics.connection_count);
  if (metrics.max_queue_pair_fraction == 0) metrics.max_queue_pair_fraction = max_local_fraction_;
  if (path_weight_sum_ > 0) {
    metrics.mean_one_way_latency = Duration::from_double(weighted_delay_sum_ / path_weight_sum_);
    if (!context_.topology.has_delays())
      metrics.mean_one_way_latency +=
          fabric.nic_latency + fabric.hop_latency * (weighted_hop_sum_ / path_weight_sum_ - 1);
    metrics.mean_one_way_latency += context_.cable_delay * (weighted_hop_sum_ / path_weight_sum_ - 2);
  }

  const double wire_overhead =
      compute_wire_overhead(context_, context_.loss_rate, metrics.mean_one_way_latency,
                            max_nic_fraction_ > 0 ? metrics.max_queue_pair_fraction / max_nic_fraction_ : 1);
  std::ranges::sort(used_resources_);  // adjacent resources share cache lines
  route.loads.reserve(used_resources_.size());
  for (const ResourceId resource : used_resources_) {
    const bool is_fabric_resource = resource.get_index() < first_scale_up_index_;
    const double size_fraction =
        std::exchange(resource_loads_[resource], 0) * (is_fabric_resource ? wire_overhead : 1);
    route.loads.push_back({resource, static_cast<float>(size_fraction / metrics.max_queue_pair_fraction)});
    if (!get_sender_resources().contains(resource)) continue;
    const Rate capacity = is_fabric_resource
                              ? compute_usable_rate(context_, network::LinkId(resource.get_index()))
                              : scale_up_.get_capacity(resource.get_index() - first_scale_up_index_);
    metrics.source_rate =
        std::min(metrics.source_rate, capacity * (metrics.max_queue_pair_fraction / size_fraction));
  }
  used_resources_.clear();
  max_local_fraction_ = max_nic_fraction_ = weighted_hop_sum_ = weighted_delay_sum_ = path_weight_sum_ = 0;
  return route;
}

}  // namespace fabricast::engine
