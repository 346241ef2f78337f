#include "engine/flow/flow_resource_graph.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"

namespace fabricast::engine {
namespace {

std::int64_t compute_peak_demand(float weight, double peak_rate) {
  return static_cast<std::int64_t>(weight * peak_rate);
}

}  // namespace

FlowResourceGraph::FlowResourceGraph(std::span<const Rate> capacities)
    : contended_ids_(capacities.size()), use_list_heads_(capacities.size()) {
  // Reserve one entry per resource to avoid reallocation. Reserved pages use no physical memory until
  // written.
  use_blocks_.reserve(capacities.size());
  contended_resources_.reserve(capacities.size());
  capacities_.reserve(capacities.size());
  headroom_.reserve(capacities.size());
  for (const Rate capacity : capacities) {
    capacities_.add(capacity);
    headroom_.add(compute_initial_headroom(capacity));
  }
}

RouteId FlowResourceGraph::add_route(std::vector<ResourceLoad> loads) {
  first_flow_by_route_.add({});
  const RouteId route = routes_.add({});
  replace_route_loads(route, std::move(loads));
  return route;
}

void FlowResourceGraph::replace_route_loads(RouteId route, std::vector<ResourceLoad> loads) {
  ensure(is_route_idle(route), "replace_route_loads requires an idle route");
  for (const ResourceLoad& load : routes_[route].loads) remove_route_use(load.resource, route);
  double uncontended_rate = std::numeric_limits<double>::infinity();
  ResourceId limiting_resource;
  for (const ResourceLoad& load : loads) {
    add_route_use(load.resource, {route, load.weight});
    if (const double rate = capacities_[load.resource].count() / load.weight; rate < uncontended_rate) {
      uncontended_rate = rate;
      limiting_resource = load.resource;
    }
  }
  routes_[route] = {std::move(loads), uncontended_rate, limiting_resource};
}

void FlowResourceGraph::add_route_use(ResourceId resource, RouteUse use) {
  Id<UseBlock>& head_id = use_list_heads_[resource];
  if (!head_id.is_valid() || use_blocks_[head_id].use_count == std::ssize(use_blocks_[head_id].uses)) {
    const Id<UseBlock> next_block = std::exchange(head_id, use_blocks_.acquire_slot());
    use_blocks_[head_id] = {.next_block = next_block};
  }
  UseBlock& block = use_blocks_[head_id];
  block.uses[block.use_count++] = use;
}

void FlowResourceGraph::remove_route_use(ResourceId resource, RouteId route) {
  Id<UseBlock>& head_id = use_list_heads_[resource];
  UseBlock& head_block = use_blocks_[head_id];
  for (Id<UseBlock> id = head_id;; id = use_blocks_[id].next_block) {
    const auto uses = std::span(use_blocks_[id].uses).first(use_blocks_[id].use_count);
    const auto found = std::ranges::find(uses, route, &RouteUse::route);
    if (found == uses.end()) continue;
    *found = head_block.uses[--head_block.use_count];
    break;
  }
  if (head_block.use_count == 0) use_blocks_.release_slot(std::exchange(head_id, head_block.next_block));
}

ActiveFlowId FlowResourceGraph::add_flow(RouteId route, Rate peak_rate) {
  const ActiveFlowId id = flows_.acquire_slot();
  ActiveFlow& flow = flows_[id];
  flow.route = route;
  flow.peak_rate = peak_rate.count();
  flow.rate = 0;
  flow.next_flow = std::exchange(first_flow_by_route_[route], id);
  // On large clusters, nearly every access to `headroom_` is a cache miss. Separate branch-free passes over
  // `loads` let the CPU overlap the misses.
  const std::vector<ResourceLoad>& loads = routes_[route].loads;
  overloaded_loads_scratch_.resize(std::max(overloaded_loads_scratch_.size(), loads.size()));
  std::size_t count = 0;
  for (const ResourceLoad load : loads) {
    overloaded_loads_scratch_[count] = load;
    count += (headroom_[load.resource] -= compute_peak_demand(load.weight, peak_rate.count())) < 0 ? 1 : 0;
  }
  const auto overloaded = std::span(overloaded_loads_scratch_).first(count);
  for (const ResourceLoad load : overloaded) {
    __builtin_prefetch(&use_blocks_[use_list_heads_[load.resource]]);
    __builtin_prefetch(&contended_ids_[load.resource]);
  }
  for (const ResourceLoad load : overloaded) {
    const bool was_contended =
        headroom_[load.resource] + compute_peak_demand(load.weight, peak_rate.count()) < 0;
    was_contended ? add_member(id, contended_ids_[load.resource], load.weight)
                  : mark_contended(load.resource);
  }
  return id;
}

void FlowResourceGraph::set_rate(ActiveFlowId id, double rate) {
  const double freed_rate = std::exchange(flows_[id].rate, rate) - rate;
  if (freed_rate == 0) return;
  for (const Membership& membership : flows_[id].memberships)
    spare_capacities_[membership.contended_resource_id] += membership.weight * freed_rate;
}

void FlowResourceGraph::remove_flow(ActiveFlowId id) {
  set_rate(id, 0);
  ActiveFlow& flow = flows_[id];
  const double peak_rate = flow.peak_rate;
  for (const ResourceLoad load : routes_[flow.route].loads)
    headroom_[load.resource] += compute_peak_demand(load.weight, peak_rate);
  for (const Membership& membership : flow.memberships)
    __builtin_prefetch(&contended_resources_[membership.contended_resource_id]);
  for (const Membership& membership : flow.memberships) {
    ContendedResource& contended = contended_resources_[membership.contended_resource_id];
    const Member moved = contended.members.back();
    contended.members[membership.reverse_index] = moved;
    flows_[moved.flow_id].memberships[moved.reverse_index].reverse_index = membership.reverse_index;
    contended.members.pop_back();
    if (headroom_[contended.resource] >= 0) mark_uncontended(membership.contended_resource_id);
  }
  flow.memberships.clear();

  ActiveFlowId* list_link = &first_flow_by_route_[flow.route];
  while (*list_link != id) list_link = &flows_[*list_link].next_flow;
  *list_link = flow.next_flow;
  flows_.release_slot(id);
}

void FlowResourceGraph::mark_contended(ResourceId resource) {
  const ContendedResourceId id = contended_resources_.acquire_slot();
  contended_ids_[resource] = id;
  contended_resources_[id].resource = resource;
  if (id.get_index() == spare_capacities_.size()) spare_capacities_.add(0);
  spare_capacities_[id] = capacities_[resource].count();
  for (Id<UseBlock> block = use_list_heads_[resource]; block.is_valid();
       block = use_blocks_[block].next_block) {
    for (const RouteUse use : std::span(use_blocks_[block].uses).first(use_blocks_[block].use_count)) {
      for (ActiveFlowId flow = first_flow_by_route_[use.route]; flow.is_valid();
           flow = flows_[flow].next_flow)
        add_member(flow, id, use.weight);
    }
  }
}

void FlowResourceGraph::mark_uncontended(ContendedResourceId id) {
  auto& members = contended_resources_[id].members;
  for (const Member& member : members) {
    std::vector<Membership>& memberships = flows_[member.flow_id].memberships;
    const Membership moved = memberships.back();
    memberships[member.reverse_index] = moved;
    contended_resources_[moved.contended_resource_id].members[moved.reverse_index].reverse_index =
        member.reverse_index;
    memberships.pop_back();
  }
  members.resize(0);  // clear() would free the storage
  contended_resources_.release_slot(id);
}

void FlowResourceGraph::add_member(ActiveFlowId flow, ContendedResourceId contended, float weight) {
  auto& members = contended_resources_[contended].members;
  std::vector<Membership>& memberships = flows_[flow].memberships;
  members.push_back({flow, weight, static_cast<int>(memberships.size())});
  memberships.push_back({contended, weight, static_cast<int>(members.size()) - 1});
  spare_capacities_[contended] -= weight * flows_[flow].rate;
}

}  // namespace fabricast::engine
