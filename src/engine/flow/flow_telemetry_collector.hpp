// Collects the flow engine's telemetry: the bytes carried by each link, and the link that limited each flow.
#pragma once

#include <span>
#include <vector>

#include "engine/core/run_recorder.hpp"
#include "engine/flow/flow_resource_graph.hpp"

namespace fabricast::engine {

class FlowTelemetryCollector {
 public:
  /// `context`, `graph` and `recorder` must outlive the collector.
  FlowTelemetryCollector(const SimulationContext& context, const FlowResourceGraph& graph,
                         SenderResources sender_resources, RunRecorder& recorder);

  struct RateAllocation {
    TransferId transfer;
    /// The max-min rate, and the fraction of it that congestion control achieves.
    double rate = 0;
    double efficiency = 1;
    /// `paced_rate` is the flow's pacing limit, and `source_rate` is the rate limit of its senders.
    double paced_rate = 0;
    double source_rate = 0;
    /// The contended resource that limits the flow; invalid if the solver does not report one.
    ResourceId bottleneck;
  };
  void set_allocation(ActiveFlowId id, const RateAllocation& allocation);
  /// Records the bytes sent and time lost by flow `id` from `start_time` to `end_time`, at the allocation
  /// last passed to set_allocation().
  void record_progress(ActiveFlowId id, Time start_time, Time end_time);
  /// Records that `transfer` made no progress for `duration`.
  void record_stall(TransferId transfer, network::LinkId link, StallKind stall_kind, Duration duration);

  /// Adds the bytes carried by `route` to the link totals. Call before its loads or the link states change.
  void flush_route(RouteId route);
  void flush_all_routes();
  void finish_run();
  /// `route_ids` is indexed by operation ID.
  void record_operation_routes(std::span<const RouteId> route_ids);

 private:
  struct FlowState {
    TransferId transfer;
    RouteId route;
    double rate = 0;
    network::LinkId bottleneck_link;
    StallKind stall_kind = StallKind::None;
    double lost_time_fraction = 0;
  };

  /// Returns the trunk of `link` under per-packet load balancing, and otherwise the link's resource.
  ResourceId get_resource(network::LinkId link) const;
  ResourceId find_limiting_resource(ActiveFlowId id, const RateAllocation& allocation) const;
  double compute_sender_limited_rate(ActiveFlowId id, const RateAllocation& allocation) const;
  /// Returns the link of `resource`: the first link if it is a trunk, or an invalid ID if it is an
  /// intra-server resource.
  network::LinkId find_link(ResourceId resource) const;
  double get_link_slowdown(network::LinkId link) const;
  void record_degraded_link(network::LinkId link, double bytes);
  void record_samples(const FlowState& flow, Time start_time, Time end_time);

  struct Trunk {
    network::LinkId first_link;
    int link_count = 0;
  };

  const SimulationContext& context_;
  const FlowResourceGraph& graph_;
  SenderResources sender_resources_;
  RunRecorder& recorder_;
  Telemetry& telemetry_;
  IdVector<network::TrunkId, Trunk> trunks_;
  IdVector<ActiveFlowId, FlowState> flows_;
  IdVector<RouteId, double> unflushed_bytes_;
  /// Bytes that each resource could have carried at its nominal rate while it was busy.
  IdVector<ResourceId, double> busy_capacity_bytes_;
};

}  // namespace fabricast::engine
