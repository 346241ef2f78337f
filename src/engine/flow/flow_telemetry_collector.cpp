#include "engine/flow/flow_telemetry_collector.hpp"

#include <algorithm>
#include <map>

namespace fabricast::engine {
namespace {

/// Minimum relative rate shortfall that counts as lost time. A smaller one is attributed to the solver's
/// tolerance or to headers.
constexpr double kMinRateShortfall = 0.02;

}  // namespace

FlowTelemetryCollector::FlowTelemetryCollector(const SimulationContext& context,
                                               const FlowResourceGraph& graph,
                                               SenderResources sender_resources, RunRecorder& recorder)
    : context_(context),
      graph_(graph),
      sender_resources_(sender_resources),
      recorder_(recorder),
      telemetry_(recorder.get_telemetry()),
      trunks_(context.fabric.is_per_packet_balanced() ? context.routes.get_trunk_count() : 0),
      busy_capacity_bytes_(sender_resources.first_intra_server_index) {
  for (int index = trunks_.empty() ? -1 : telemetry_.links.size() - 1; index >= 0; --index) {
    if (const network::TrunkId trunk = context.routes.get_trunk(network::LinkId(index)); trunk.is_valid())
      trunks_[trunk] = {network::LinkId(index), trunks_[trunk].link_count + 1};
  }
}

ResourceId FlowTelemetryCollector::get_resource(network::LinkId link) const {
  const network::TrunkId trunk = trunks_.empty() ? network::TrunkId() : context_.routes.get_trunk(link);
  return ResourceId(trunk.is_valid() ? telemetry_.links.size() + trunk.get_index() : link.get_index());
}

network::LinkId FlowTelemetryCollector::find_link(ResourceId resource) const {
  const int link_count = telemetry_.links.size();
  if (resource.get_index() < link_count) return network::LinkId(resource.get_index());
  return resource.get_index() < sender_resources_.first_intra_server_index
             ? trunks_[network::TrunkId(resource.get_index() - link_count)].first_link
             : network::LinkId();
}

double FlowTelemetryCollector::get_link_slowdown(network::LinkId link) const {
  return context_.network_state != nullptr ? context_.network_state->get_link_state(link).slowdown : 1;
}

ResourceId FlowTelemetryCollector::find_limiting_resource(ActiveFlowId id,
                                                          const RateAllocation& allocation) const {
  if (allocation.rate >= graph_.get_peak_rate(id)) {
    return allocation.rate < allocation.paced_rate || allocation.efficiency < 1
               ? graph_.get_limiting_resource(graph_.get_route(id))
               : ResourceId();
  }
  const auto memberships = graph_.get_memberships(id);
  if (allocation.bottleneck.is_valid() || memberships.empty()) return allocation.bottleneck;
  const auto get_spare_rate = [&](const FlowResourceGraph::Membership& membership) {
    return graph_.get_spare_capacity(membership.contended_resource_id) / membership.weight;
  };
  return graph_
      .get_contended_resource(std::ranges::min(memberships, {}, get_spare_rate).contended_resource_id)
      .resource;
}

/// Returns the flow's rate if all flows on its sender NICs sped up proportionally until one of those NICs
/// saturated.
double FlowTelemetryCollector::compute_sender_limited_rate(ActiveFlowId id,
                                                           const RateAllocation& allocation) const {
  double rate = std::min(allocation.paced_rate, allocation.source_rate);
  for (const auto& membership : graph_.get_memberships(id)) {
    const ResourceId resource = graph_.get_contended_resource(membership.contended_resource_id).resource;
    if (!sender_resources_.contains(resource)) continue;
    const double utilization = 1 - graph_.get_spare_capacity(membership.contended_resource_id) /
                                       graph_.get_capacity(resource).count();
    if (utilization > 0) rate = std::min(rate, allocation.rate / utilization);
  }
  return rate;
}

void FlowTelemetryCollector::set_allocation(ActiveFlowId id, const RateAllocation& allocation) {
  while (flows_.size() <= id.get_index()) flows_.add_default();
  const ResourceId limiting_resource = find_limiting_resource(id, allocation);
  FlowState& flow = flows_[id];
  flow = {allocation.transfer, graph_.get_route(id), allocation.rate * allocation.efficiency,
          find_link(limiting_resource)};
  if (!flow.bottleneck_link.is_valid()) return;
  const double slowdown = get_link_slowdown(flow.bottleneck_link);
  const bool is_sender_limited = sender_resources_.contains(limiting_resource);
  flow.stall_kind = slowdown > 1 ? StallKind::SlowLink
                                 : (is_sender_limited ? StallKind::SenderLimited : StallKind::SharedLink);
  if (flow.stall_kind == StallKind::SenderLimited) return;
  double achievable_rate =
      is_sender_limited ? allocation.paced_rate : compute_sender_limited_rate(id, allocation);
  if (slowdown > 1) achievable_rate = std::min(allocation.paced_rate, allocation.rate * slowdown);
  const double shortfall = 1 - flow.rate / achievable_rate;
  if (shortfall > kMinRateShortfall) flow.lost_time_fraction = shortfall;
}

void FlowTelemetryCollector::record_progress(ActiveFlowId id, Time start_time, Time end_time) {
  const FlowState& flow = flows_[id];
  while (unflushed_bytes_.size() <= flow.route.get_index()) unflushed_bytes_.add(0);
  unflushed_bytes_[flow.route] += flow.rate * to_seconds(end_time - start_time);
  if (flow.bottleneck_link.is_valid())
    recorder_.record_stall(flow.transfer, {flow.bottleneck_link, flow.stall_kind, end_time - start_time,
                                           (end_time - start_time) * flow.lost_time_fraction});
  if (telemetry_.focus) record_samples(flow, start_time, end_time);
}

void FlowTelemetryCollector::record_stall(TransferId transfer, network::LinkId link, StallKind stall_kind,
                                          Duration duration) {
  if (duration == Duration()) return;
  recorder_.record_stall(transfer, {link, stall_kind, duration, duration});
  if (!link.is_valid()) return;
  LinkStats& stats = telemetry_.links[link];
  stats.dropped_by_link |= stall_kind == StallKind::LinkDown;
  if (stall_kind == StallKind::Paused) stats.blocked_time = std::max(stats.blocked_time, duration);
}

void FlowTelemetryCollector::record_samples(const FlowState& flow, Time start_time, Time end_time) {
  const auto loads = graph_.get_loads(flow.route);
  const Duration period = telemetry_.sample_period;
  for (std::size_t index = 0; index < telemetry_.link_samples.size(); ++index) {
    const network::LinkId link = telemetry_.focus->links[index];
    const ResourceId resource = get_resource(link);
    const auto load = std::ranges::lower_bound(loads, resource, {}, &ResourceLoad::resource);
    if (load == loads.end() || load->resource != resource) continue;
    const int parallel_link_count =
        resource.get_index() == link.get_index() ? 1 : trunks_[context_.routes.get_trunk(link)].link_count;
    const double rate = flow.rate * load->weight / get_link_slowdown(link) / parallel_link_count;
    std::vector<double>& bytes = telemetry_.link_samples[index].sent_bytes;
    for (std::int64_t period_index = start_time.get_elapsed().count() / period.count();
         period_index < std::ssize(bytes) && Time(period * period_index) < end_time; ++period_index)
      bytes[period_index] += rate * to_seconds(std::min(end_time, Time(period * (period_index + 1))) -
                                               std::max(start_time, Time(period * period_index)));
  }
}

void FlowTelemetryCollector::flush_route(RouteId route) {
  if (route.get_index() >= unflushed_bytes_.size() || unflushed_bytes_[route] == 0) return;
  const double work_bytes = std::exchange(unflushed_bytes_[route], 0);
  for (const ResourceLoad load : graph_.get_loads(route)) {
    if (load.resource.get_index() >= sender_resources_.first_intra_server_index) break;
    busy_capacity_bytes_[load.resource] += work_bytes * load.weight;
    if (context_.network_state != nullptr && load.resource.get_index() < telemetry_.links.size())
      record_degraded_link(network::LinkId(load.resource.get_index()), work_bytes * load.weight);
  }
}

void FlowTelemetryCollector::record_degraded_link(network::LinkId link, double bytes) {
  const LinkState& state = context_.network_state->get_link_state(link);
  if (state.slowdown <= 1 && state.bit_error_rate == 0) return;
  LinkStats& stats = telemetry_.links[link];
  const double carried_bytes = bytes / state.slowdown;
  const Bytes packet_size = context_.fabric.mtu + context_.fabric.header_size;
  stats.wire_bytes -= bytes - carried_bytes;
  stats.corrupted_packet_count +=
      carried_bytes / packet_size.to_double() * state.compute_loss_rate(packet_size);
  if (carried_bytes >= bytes) return;
  stats.min_rate_fraction = std::min(stats.min_rate_fraction, carried_bytes / bytes);
  stats.degraded_time += seconds(bytes / context_.topology.get_link(link).rate.count());
}

void FlowTelemetryCollector::flush_all_routes() {
  for (int route = 0; route < unflushed_bytes_.size(); ++route) flush_route(RouteId(route));
}

void FlowTelemetryCollector::record_operation_routes(std::span<const RouteId> route_ids) {
  OperationRoutes& recorded = telemetry_.operation_routes.emplace();
  for (int index = 0; index < telemetry_.links.size(); ++index)
    recorded.resource_by_link.add(get_resource(network::LinkId(index)).get_index());
  std::map<RouteId, int> route_indices;
  for (const RouteId route : route_ids) {
    const auto [entry, inserted] = route_indices.try_emplace(route, static_cast<int>(recorded.routes.size()));
    recorded.route_by_operation.push_back(entry->second);
    if (!inserted) continue;
    std::vector<int>& resources = recorded.routes.emplace_back();
    resources.reserve(graph_.get_loads(route).size());
    for (const ResourceLoad load : graph_.get_loads(route)) resources.push_back(load.resource.get_index());
  }
}

void FlowTelemetryCollector::finish_run() {
  flush_all_routes();
  const network::Topology& topology = context_.topology;
  const double packet_size = (context_.fabric.mtu + context_.fabric.header_size).to_double();
  for (int index = 0; index < telemetry_.links.size(); ++index) {
    const network::LinkId id(index);
    const ResourceId resource = get_resource(id);
    if (busy_capacity_bytes_[resource] == 0) continue;
    const network::Link& link = topology.get_link(id);
    const double bytes =
        busy_capacity_bytes_[resource] /
        (resource.get_index() == index ? 1 : trunks_[context_.routes.get_trunk(id)].link_count);
    LinkStats& stats = telemetry_.links[id];
    stats.wire_bytes += bytes;
    stats.busy_time = seconds(bytes / link.rate.count());
    // As in the packet engine, the per-path `context_.loss_rate` is attributed to the last link of each path.
    if (link.to < topology.get_first_switch() && link.from >= topology.get_first_switch())
      stats.corrupted_packet_count += stats.wire_bytes / packet_size * context_.loss_rate;
  }
}

}  // namespace fabricast::engine
