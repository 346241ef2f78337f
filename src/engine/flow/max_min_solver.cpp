#include "engine/flow/max_min_solver.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace fabricast::engine {
namespace {

/// Relative rate difference that is treated as rounding error, even at tolerance zero.
constexpr double kRateEpsilon = 1e-9;
constexpr double kRateBandRatio = 1.5;

}  // namespace

bool MaxMinSolver::admit_flow(ActiveFlowId id) {
  while (flows_.size() < graph_.get_flow_slot_count()) flows_.add({});
  while (resources_.size() < graph_.get_contended_slot_count()) resources_.add({});
  const bool is_uncontended = graph_.get_memberships(id).empty();
  flows_[id] = {};
  if (is_uncontended) graph_.set_rate(id, graph_.get_peak_rate(id));
  return is_uncontended;
}

void MaxMinSolver::collect_unblocked_flows(ActiveFlowId departing_flow,
                                           std::vector<ActiveFlowId>& unblocked_flows) {
  for (const auto& membership : graph_.get_memberships(departing_flow)) {
    if (!std::exchange(resources_[membership.contended_resource_id].is_bottleneck, false)) continue;
    const auto& contended = graph_.get_contended_resource(membership.contended_resource_id);
    for (const auto& member : contended.members) {
      if (member.flow_id != departing_flow && flows_[member.flow_id].bottleneck == contended.resource)
        unblocked_flows.push_back(member.flow_id);
    }
  }
}

bool MaxMinSolver::is_still_bottlenecked(ActiveFlowId id) {
  const double rate = graph_.get_rate(id);
  const double margin = rate * (tolerance_ + kRateEpsilon);
  const auto is_faster = [&](const FlowResourceGraph::Member& member) {
    return graph_.get_rate(member.flow_id) > rate + margin;
  };
  for (const auto& membership : graph_.get_memberships(id)) {
    if (graph_.get_spare_capacity(membership.contended_resource_id) >= margin * membership.weight) continue;
    const auto& contended = graph_.get_contended_resource(membership.contended_resource_id);
    if (std::ranges::any_of(contended.members, is_faster)) continue;
    flows_[id].bottleneck = contended.resource;
    resources_[membership.contended_resource_id].is_bottleneck = true;
    return true;
  }
  return false;
}

std::span<const ActiveFlowId> MaxMinSolver::solve_rates(std::span<const ActiveFlowId> due_flows,
                                                        std::vector<ActiveFlowId>& unblocked_flows) {
  solved_flows_.clear();
  for (const ActiveFlowId id : due_flows) activate_flow(id);
  for (;;) {
    run_progressive_filling();
    const std::size_t initial_count = unblocked_flows.size();
    for (const ContendedResourceId id : dirty_resources_) {
      if (resources_[id].is_bottleneck) find_unblocked_flows(id, unblocked_flows);
    }
    if (tolerance_ > 0 || unblocked_flows.size() == initial_count) break;
    // Reactivate all of `solved_flows_` with the unblocked flows, because solving only the unblocked flows
    // converges just asymptotically.
    for (const ActiveFlowId id : std::span(unblocked_flows).subspan(initial_count)) activate_flow(id);
    for (const ActiveFlowId id : solved_flows_) activate_flow(id);
    unblocked_flows.resize(initial_count);
  }
  for (const ActiveFlowId id : solved_flows_) flows_[id].stage = FlowState::Fixed;
  for (const ContendedResourceId id : dirty_resources_) resources_[id].is_dirty = false;
  dirty_resources_.clear();
  return solved_flows_;
}

void MaxMinSolver::activate_flow(ActiveFlowId id) {
  const auto stage = std::exchange(flows_[id].stage, FlowState::Active);
  if (stage == FlowState::Active) return;
  if (stage == FlowState::Fixed) {
    solved_flows_.push_back(id);
    flows_[id].previous_rate = graph_.get_rate(id);
  }
  active_flows_.push_back(id);
  ++active_flow_count_;
  graph_.set_rate(id, 0);
  for (const auto& membership : graph_.get_memberships(id)) {
    ResourceState& state = resources_[membership.contended_resource_id];
    if (state.active_flow_count++ == 0) {
      state.active_weight = 0;
      active_resources_.push_back(membership.contended_resource_id);
      if (!std::exchange(state.is_dirty, true)) dirty_resources_.push_back(membership.contended_resource_id);
    }
    state.active_weight += membership.weight;
  }
}

double MaxMinSolver::compute_fair_rate(ContendedResourceId id) const {
  return std::max(graph_.get_spare_capacity(id), 0.0) / resources_[id].active_weight;
}

/// Sorts saturation points one band (a rate ratio of kRateBandRatio) at a time, so resources whose flows are
/// frozen in an earlier band are never sorted.
void MaxMinSolver::run_progressive_filling() {
  while (active_flow_count_ > 0) {
    double min_rate = std::numeric_limits<double>::infinity();
    std::erase_if(active_flows_, [&](ActiveFlowId id) { return flows_[id].stage != FlowState::Active; });
    for (const ActiveFlowId id : active_flows_) min_rate = std::min(min_rate, graph_.get_peak_rate(id));
    std::erase_if(active_resources_, [&](ContendedResourceId id) {
      if (resources_[id].active_flow_count == 0) return true;
      if (graph_.get_spare_capacity(id) < min_rate * resources_[id].active_weight)
        min_rate = compute_fair_rate(id);
      return false;
    });
    band_upper_bound_ = min_rate * kRateBandRatio;
    process_rate_band();
  }
  active_flows_.clear();
  active_resources_.clear();
}

void MaxMinSolver::process_rate_band() {
  saturation_heap_.clear();
  for (const ActiveFlowId id : active_flows_) {
    if (graph_.get_peak_rate(id) <= band_upper_bound_)
      saturation_heap_.push_back({graph_.get_peak_rate(id), {}, id});
  }
  for (const ContendedResourceId id : active_resources_) {
    if (graph_.get_spare_capacity(id) <= band_upper_bound_ * resources_[id].active_weight)
      saturation_heap_.push_back({compute_fair_rate(id), id, {}});
  }
  std::ranges::make_heap(saturation_heap_, std::greater(), &SaturationPoint::fair_rate);
  while (!saturation_heap_.empty() && active_flow_count_ > 0) {
    std::ranges::pop_heap(saturation_heap_, std::greater(), &SaturationPoint::fair_rate);
    const SaturationPoint next = saturation_heap_.back();
    saturation_heap_.pop_back();
    if (next.flow.is_valid()) {
      freeze_flow(next.flow, next.fair_rate, {});
    } else if (resources_[next.contended_resource_id].active_flow_count > 0) {
      saturate_resource(next.contended_resource_id, next.fair_rate);
    }
  }
}

void MaxMinSolver::push_saturation_point(const SaturationPoint& point) {
  if (point.fair_rate > band_upper_bound_) return;
  saturation_heap_.push_back(point);
  std::ranges::push_heap(saturation_heap_, std::greater(), &SaturationPoint::fair_rate);
}

void MaxMinSolver::saturate_resource(ContendedResourceId id, double fair_rate) {
  // Requeue resource `id` if its fair rate now exceeds `fair_rate`, which happens when its flows are frozen
  // at other resources.
  if (compute_fair_rate(id) > fair_rate * (1 + kRateEpsilon))
    return push_saturation_point({compute_fair_rate(id), id, {}});
  if (activate_faster_flows(id, fair_rate)) return;
  resources_[id].is_bottleneck = true;
  const auto& contended = graph_.get_contended_resource(id);
  for (const auto& member : contended.members) freeze_flow(member.flow_id, fair_rate, contended.resource);
}

bool MaxMinSolver::activate_faster_flows(ContendedResourceId id, double fair_rate) {
  const auto& members = graph_.get_contended_resource(id).members;
  const auto is_fixed_above = [&](const FlowResourceGraph::Member& member, double rate) {
    return flows_[member.flow_id].stage == FlowState::Fixed && graph_.get_rate(member.flow_id) > rate;
  };
  // Compute `rebalanced_rate`, the resource's fair rate if the faster fixed flows were activated. It is
  // nondecreasing across iterations.
  double rebalanced_rate = fair_rate;
  for (double previous_estimate = -1; rebalanced_rate > previous_estimate * (1 + kRateEpsilon);) {
    double spare_capacity = std::max(graph_.get_spare_capacity(id), 0.0);
    double weight = resources_[id].active_weight;
    for (const auto& member : members) {
      if (!is_fixed_above(member, rebalanced_rate)) continue;
      spare_capacity += member.weight * graph_.get_rate(member.flow_id);
      weight += member.weight;
    }
    previous_estimate = std::exchange(rebalanced_rate, std::max(rebalanced_rate, spare_capacity / weight));
  }
  if (rebalanced_rate <= fair_rate * (1 + tolerance_ + kRateEpsilon)) return false;

  const std::size_t initial_count = solved_flows_.size();
  for (const auto& member : members) {
    if (is_fixed_above(member, rebalanced_rate)) activate_flow(member.flow_id);
  }
  for (const ActiveFlowId activated_flow : std::span(solved_flows_).subspan(initial_count)) {
    push_saturation_point({graph_.get_peak_rate(activated_flow), {}, activated_flow});
    for (const auto& membership : graph_.get_memberships(activated_flow)) {
      push_saturation_point(
          {compute_fair_rate(membership.contended_resource_id), membership.contended_resource_id, {}});
    }
  }
  return solved_flows_.size() > initial_count;
}

void MaxMinSolver::freeze_flow(ActiveFlowId id, double rate, ResourceId bottleneck) {
  if (flows_[id].stage != FlowState::Active) return;
  flows_[id].bottleneck = bottleneck;
  flows_[id].stage = FlowState::Frozen;
  --active_flow_count_;
  graph_.set_rate(id, rate);
  for (const auto& membership : graph_.get_memberships(id)) {
    ResourceState& state = resources_[membership.contended_resource_id];
    state.active_weight -= membership.weight;
    --state.active_flow_count;
  }
}

void MaxMinSolver::find_unblocked_flows(ContendedResourceId id,
                                        std::vector<ActiveFlowId>& unblocked_flows) const {
  const auto& contended = graph_.get_contended_resource(id);
  const auto is_bottlenecked_here = [&](ActiveFlowId flow) {
    return flows_[flow].stage == FlowState::Fixed && flows_[flow].bottleneck == contended.resource;
  };
  double max_increased_rate = 0;  // maximum rate of the flows whose rate increased in the current solve
  double bottlenecked_weight = 0;
  for (const auto& member : contended.members) {
    const FlowState& flow = flows_[member.flow_id];
    const double rate = graph_.get_rate(member.flow_id);
    if (flow.stage == FlowState::Frozen && rate > flow.previous_rate * (1 + kRateEpsilon))
      max_increased_rate = std::max(max_increased_rate, rate);
    if (is_bottlenecked_here(member.flow_id)) bottlenecked_weight += member.weight;
  }
  if (bottlenecked_weight == 0) return;
  const double rate_gain = graph_.get_spare_capacity(id) / bottlenecked_weight;
  for (const auto& member : contended.members) {
    const double rate = graph_.get_rate(member.flow_id);
    if (is_bottlenecked_here(member.flow_id) &&
        std::max(rate + rate_gain, max_increased_rate) > rate * (1 + tolerance_ + kRateEpsilon)) {
      unblocked_flows.push_back(member.flow_id);
    }
  }
}

}  // namespace fabricast::engine
