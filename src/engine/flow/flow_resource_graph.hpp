// The bipartite graph of flows and resources, updated incrementally as flows start and end.
//
// A flow is one transfer with a single rate, regardless of how many links it loads. A resource is contended
// only while the peak rates of its flows sum to more than its capacity; no other resource can be a
// bottleneck. In a real fabric a few percent of resources are contended, so rates are solved on those alone,
// and a rate change updates no other resource.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/abseil.hpp"
#include "base/id.hpp"
#include "base/units.hpp"

namespace fabricast::engine {

using ResourceId = Id<struct ResourceTag>;
using RouteId = Id<struct RouteTag>;
using ActiveFlowId = Id<struct ActiveFlowTag>;
using ContendedResourceId = Id<struct ContendedResourceTag>;

/// A flow at rate r consumes `weight` x r of `resource`.
struct ResourceLoad {
  ResourceId resource;
  float weight = 0;
};

/// Identifies sender-side resources. NIC uplinks are numbered first, then the links of any NIC-internal
/// switches, and intra-server resources last. All other resources are switch ports.
struct SenderResources {
  int nic_count = 0;
  int first_intra_server_index = 0;
  int ports_per_nic = 1;

  bool contains(ResourceId resource) const {
    const int index = resource.get_index();
    if (index < nic_count || index >= first_intra_server_index) return true;
    return ports_per_nic > 1 && index < nic_count * (2 + ports_per_nic) &&
           (index - nic_count) % (1 + ports_per_nic) != 0;
  }
};

class FlowResourceGraph {
 public:
  /// An edge of the graph, stored at the resource (Member) and at the flow (Membership). `reverse_index` is
  /// the edge's index in the other list.
  struct Member {
    ActiveFlowId flow_id;
    float weight;
    int reverse_index;
  };
  struct Membership {
    ContendedResourceId contended_resource_id;
    float weight;
    int reverse_index;
  };
  /// A contended resource and its flows. It fits in one cache line with up to four members.
  struct alignas(64) ContendedResource {
    absl::InlinedVector<Member, 4> members;
    ResourceId resource;
  };

  explicit FlowResourceGraph(std::span<const Rate> capacities);

  /// A route is the resource loads of a set of persistent connections; any number of flows may use it.
  RouteId add_route(std::vector<ResourceLoad> loads);
  /// Replaces the loads of `route`, which must have no active flow.
  void replace_route_loads(RouteId route, std::vector<ResourceLoad> loads);
  bool is_route_idle(RouteId route) const { return !first_flow_by_route_[route].is_valid(); }
  std::span<const ResourceLoad> get_loads(RouteId route) const { return routes_[route].loads; }
  /// Returns the rate of a flow on `route` if no other flow uses its resources.
  Rate get_uncontended_rate(RouteId route) const { return Rate(routes_[route].uncontended_rate); }
  /// Returns the resource of `route` that determines get_uncontended_rate().
  ResourceId get_limiting_resource(RouteId route) const { return routes_[route].limiting_resource; }
  Rate get_capacity(ResourceId resource) const { return capacities_[resource]; }

  /// `peak_rate` must not exceed the route's uncontended rate. The flow's initial rate is zero.
  ActiveFlowId add_flow(RouteId route, Rate peak_rate);
  void remove_flow(ActiveFlowId id);
  void set_rate(ActiveFlowId id, double rate);

  /// Returns the sum of the peak rates on `resource` divided by its capacity. Inline because flowlet routing
  /// calls it for every uplink.
  double get_demand_ratio(ResourceId resource) const {
    return static_cast<double>(compute_initial_headroom(capacities_[resource]) - headroom_[resource]) /
           capacities_[resource].count();
  }
  RouteId get_route(ActiveFlowId id) const { return flows_[id].route; }
  double get_rate(ActiveFlowId id) const { return flows_[id].rate; }
  double get_peak_rate(ActiveFlowId id) const { return flows_[id].peak_rate; }
  std::span<const Membership> get_memberships(ActiveFlowId id) const { return flows_[id].memberships; }
  const ContendedResource& get_contended_resource(ContendedResourceId id) const {
    return contended_resources_[id];
  }
  /// Returns the resource's capacity minus the current rates of its flows.
  double get_spare_capacity(ContendedResourceId id) const { return spare_capacities_[id]; }
  int get_contended_slot_count() const { return contended_resources_.get_slot_count(); }
  int get_flow_slot_count() const { return flows_.get_slot_count(); }

 private:
  struct Route {
    std::vector<ResourceLoad> loads;
    double uncontended_rate = 0;
    ResourceId limiting_resource;
  };
  struct RouteUse {
    RouteId route;
    float weight = 0;
  };
  /// A cache-line-sized node in the linked list of routes that use a resource, newest first.
  struct alignas(64) UseBlock {
    std::array<RouteUse, 7> uses;
    int use_count = 0;
    Id<UseBlock> next_block;
  };
  struct ActiveFlow {
    RouteId route;
    ActiveFlowId next_flow;  // next flow on the same route
    double peak_rate = 0;
    double rate = 0;
    std::vector<Membership> memberships;
  };

  /// Relative capacity tolerance. Weights are single precision, so flows that exactly saturate a link may
  /// appear to exceed its capacity.
  static constexpr double kWeightEpsilon = 2e-7;
  static std::int64_t compute_initial_headroom(Rate capacity) {
    return static_cast<std::int64_t>(capacity.count() * (1 + kWeightEpsilon));
  }

  void add_route_use(ResourceId resource, RouteUse use);
  void remove_route_use(ResourceId resource, RouteId route);
  void mark_contended(ResourceId resource);
  void mark_uncontended(ContendedResourceId id);
  void add_member(ActiveFlowId flow, ContendedResourceId contended, float weight);

  IdVector<ResourceId, Rate> capacities_;
  /// Each resource's capacity minus the weighted peak rates of its flows, in integer bytes per second so that
  /// adding and removing flows accumulates no rounding error.
  IdVector<ResourceId, std::int64_t> headroom_;
  IdVector<ResourceId, ContendedResourceId> contended_ids_;
  IdVector<ResourceId, Id<UseBlock>> use_list_heads_;
  SlotPool<Id<UseBlock>, UseBlock> use_blocks_;
  IdVector<RouteId, Route> routes_;
  IdVector<RouteId, ActiveFlowId> first_flow_by_route_;
  SlotPool<ActiveFlowId, ActiveFlow> flows_;
  SlotPool<ContendedResourceId, ContendedResource> contended_resources_;
  IdVector<ContendedResourceId, double> spare_capacities_;
  std::vector<ResourceLoad> overloaded_loads_scratch_;
};

}  // namespace fabricast::engine
