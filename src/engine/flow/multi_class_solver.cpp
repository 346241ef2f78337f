#include "engine/flow/multi_class_solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fabricast::engine {
namespace {

/// Fraction of a link that a starved class keeps, so that its flows' completion times are finite.
constexpr double kStarvedClassBandwidthFraction = 1e-5;
constexpr double kAdvertisedRateEpsilon = 1e-9;
/// Overload, in bytes per second, that is treated as rounding error.
constexpr double kSpareCapacityEpsilon = 1;
/// Number of undamped rounds: kUndampedRoundCount if the tolerance is nonzero, otherwise
/// kExactUndampedRoundCount.
constexpr int kUndampedRoundCount = 3;
constexpr int kExactUndampedRoundCount = 40;
/// Number of damped rounds. The step size falls from kInitialStepSize to half that value over the first
/// quarter of the rounds.
constexpr int kDampedRoundCount = 32;
constexpr int kExactDampedRoundCount = 4000;
constexpr double kInitialStepSize = 0.5;
constexpr double kMinDampedRateChange = 1e-7;
constexpr double kUnlimitedRate = std::numeric_limits<double>::infinity();

}  // namespace

ClassBandwidthAllocator::ClassBandwidthAllocator(const Fabric& fabric)
    : strict_classes_(network::to_class_set(fabric.classes.strict_classes)) {
  min_low_priority_fraction_ = kStarvedClassBandwidthFraction;
  const network::ArbiterConfig arbiter_config(fabric.classes);
  const double packet_bytes = (fabric.mtu + fabric.header_size).to_double();
  const auto to_packet_count = [&](double bytes) { return std::max(1.0, std::ceil(bytes / packet_bytes)); };
  for (int i = 0; i < kTrafficClassCount; ++i)
    weights_[i] =
        arbiter_config.carries_deficit ? arbiter_config.quanta[i] : to_packet_count(arbiter_config.quanta[i]);
  if (const auto limit = fabric.classes.strict_limit)
    min_low_priority_fraction_ =
        std::max(min_low_priority_fraction_, 1 / (1 + to_packet_count(limit->to_double())));
}

PerClassValues ClassBandwidthAllocator::allocate_bandwidth(double capacity,
                                                           const PerClassValues& demands) const {
  double high_priority_rate = 0;
  double low_priority_rate = 0;
  for (int i = 0; i < kTrafficClassCount; ++i)
    ((strict_classes_ & network::to_class_bit(i)) != 0 ? high_priority_rate : low_priority_rate) +=
        demands[i];
  high_priority_rate = std::min(
      high_priority_rate, capacity - std::min(low_priority_rate, capacity * min_low_priority_fraction_));
  PerClassValues allocations{};
  allocate_weighted_bandwidth(strict_classes_, high_priority_rate, demands, allocations);
  allocate_weighted_bandwidth(static_cast<network::ClassSet>(~strict_classes_), capacity - high_priority_rate,
                              demands, allocations);
  return allocations;
}

void ClassBandwidthAllocator::allocate_weighted_bandwidth(network::ClassSet classes, double capacity,
                                                          const PerClassValues& demands,
                                                          PerClassValues& allocations) const {
  for (network::ClassSet previous_classes = 0; classes != 0 && classes != previous_classes;) {
    previous_classes = classes;
    double weight = 0;
    for (int i = 0; i < kTrafficClassCount; ++i)
      weight += (classes & network::to_class_bit(i)) != 0 ? weights_[i] : 0;
    const double rate_per_weight = capacity / weight;
    for (int i = 0; i < kTrafficClassCount; ++i) {
      if ((classes & network::to_class_bit(i)) == 0) continue;
      allocations[i] = std::min(demands[i], rate_per_weight * weights_[i]);
      if (allocations[i] < demands[i]) continue;
      capacity -= allocations[i];
      classes = static_cast<network::ClassSet>(classes & ~network::to_class_bit(i));
    }
  }
}

bool MultiClassSolver::admit_flow(ActiveFlowId id, int traffic_class) {
  while (flows_.size() < graph_.get_flow_slot_count()) flows_.add({});
  while (advertised_rates_.size() < graph_.get_contended_slot_count()) advertised_rates_.add({});
  flows_[id] = {traffic_class};
  const bool is_uncontended = graph_.get_memberships(id).empty();
  if (is_uncontended) graph_.set_rate(id, graph_.get_peak_rate(id));
  return is_uncontended;
}

void MultiClassSolver::collect_unblocked_flows(ActiveFlowId departing_flow,
                                               std::vector<ActiveFlowId>& unblocked_flows) {
  for (const auto& membership : graph_.get_memberships(departing_flow)) {
    if (!std::exchange(advertised_rates_[membership.contended_resource_id].is_bottleneck, false)) continue;
    const auto& contended = graph_.get_contended_resource(membership.contended_resource_id);
    for (const auto& member : contended.members) {
      if (member.flow_id != departing_flow && flows_[member.flow_id].bottleneck == contended.resource)
        unblocked_flows.push_back(member.flow_id);
    }
  }
}

std::span<const ActiveFlowId> MultiClassSolver::solve_rates(std::span<const ActiveFlowId> due_flows,
                                                            std::vector<ActiveFlowId>& unblocked_flows) {
  solved_flows_.clear();
  ++epoch_;
  for (const ActiveFlowId id : due_flows) mark_flow_pending(id);
  const int damped_rounds = tolerance_ > 0 ? kDampedRoundCount : kExactDampedRoundCount;
  phase_ = IterationPhase::Undamped;
  for (int round = 1 - (tolerance_ > 0 ? kUndampedRoundCount : kExactUndampedRoundCount);
       !pending_flows_.empty(); ++round) {
    apply_advertised_rates(kInitialStepSize / (1 + 4.0 * std::max(round, 0) / damped_rounds));
    if (round >= 0) phase_ = round < damped_rounds ? IterationPhase::Damped : IterationPhase::Monotone;
    ++epoch_;
    for (const ContendedResourceId id : dirty_resources_) reevaluate_resource(id, unblocked_flows);
    dirty_resources_.clear();
  }
  if (phase_ != IterationPhase::Undamped)
    std::ranges::for_each(solved_flows_, [&](ActiveFlowId id) { assign_spare_capacity(id); });
  std::erase_if(unblocked_flows, [&](ActiveFlowId id) { return flows_[id].is_in_solve; });
  for (const ActiveFlowId id : solved_flows_) flows_[id].is_in_solve = false;
  return solved_flows_;
}

int MultiClassSolver::get_traffic_class(ActiveFlowId id, ResourceId resource) const {
  return resource.get_index() < first_classless_resource_ ? flows_[id].traffic_class : 0;
}

/// Returns the peak rate of flow `id` in the Undamped phase if `resource` is its bottleneck or it has no rate
/// yet. Otherwise returns its current rate.
double MultiClassSolver::get_demand(ActiveFlowId id, ResourceId resource) const {
  const double rate = graph_.get_rate(id);
  const bool demands_peak = flows_[id].bottleneck == resource || (rate == 0 && flows_[id].is_pending);
  return demands_peak && phase_ == IterationPhase::Undamped ? graph_.get_peak_rate(id) : rate;
}

const MultiClassSolver::AdvertisedRates& MultiClassSolver::get_advertised_rates(ContendedResourceId id) {
  AdvertisedRates& advertised = advertised_rates_[id];
  if (std::exchange(advertised.epoch, epoch_) == epoch_) return advertised;
  const auto& contended = graph_.get_contended_resource(id);
  PerClassValues demands{};
  // The maximum demand in each class, with that flow's weight.
  std::array<std::pair<double, double>, kTrafficClassCount> max_demands{};
  double capacity = graph_.get_spare_capacity(id);
  double total_demand = 0;
  for (const auto& member : contended.members) {
    const double demand = get_demand(member.flow_id, contended.resource);
    const int traffic_class = get_traffic_class(member.flow_id, contended.resource);
    demands[traffic_class] += demand * member.weight;
    total_demand += demand * member.weight;
    if (demand > max_demands[traffic_class].first) max_demands[traffic_class] = {demand, member.weight};
    capacity += member.weight * graph_.get_rate(member.flow_id);
  }
  advertised.fair_rates.fill(kUnlimitedRate);
  if (phase_ == IterationPhase::Undamped && total_demand <= capacity * (1 + kAdvertisedRateEpsilon))
    return advertised;
  const PerClassValues allocations = allocator_.allocate_bandwidth(capacity, demands);
  for (int i = 0; i < kTrafficClassCount; ++i) {
    if (demands[i] == 0) continue;
    advertised.class_fractions[i] = allocations[i] / std::min(capacity, total_demand);
    if (allocations[i] * (1 + kAdvertisedRateEpsilon) < demands[i]) {
      advertised.fair_rates[i] = compute_fair_rate(id, i, allocations[i]);
    } else if (phase_ != IterationPhase::Undamped) {
      PerClassValues saturated_demands = demands;
      saturated_demands[i] = capacity;
      const double spare_rate =
          std::max(0.0, allocator_.allocate_bandwidth(capacity, saturated_demands)[i] - demands[i]);
      advertised.fair_rates[i] = max_demands[i].first + spare_rate / max_demands[i].second;
    }
  }
  return advertised;
}

double MultiClassSolver::compute_fair_rate(ContendedResourceId id, int traffic_class, double allocation) {
  const auto& contended = graph_.get_contended_resource(id);
  weighted_demands_.clear();
  for (const auto& member : contended.members) {
    if (get_traffic_class(member.flow_id, contended.resource) == traffic_class)
      weighted_demands_.emplace_back(get_demand(member.flow_id, contended.resource), member.weight);
  }
  // Subtract demands <= `fair_rate` from `allocation`, and divide the remainder among the other flows.
  // `fair_rate` is nondecreasing across iterations.
  double fair_rate = 0;
  for (double previous_fair_rate = -1; fair_rate > previous_fair_rate;) {
    double remaining_capacity = allocation;
    double unsatisfied_weight = 0;
    for (const auto& [demand, weight] : weighted_demands_) {
      remaining_capacity -= demand <= fair_rate ? demand * weight : 0;
      unsatisfied_weight += demand <= fair_rate ? 0 : weight;
    }
    previous_fair_rate = std::exchange(
        fair_rate,
        unsatisfied_weight > 0 ? std::max(fair_rate, remaining_capacity / unsatisfied_weight) : fair_rate);
  }
  return fair_rate;
}

void MultiClassSolver::mark_flow_pending(ActiveFlowId id) {
  if (!std::exchange(flows_[id].is_pending, true)) pending_flows_.push_back(id);
  if (!std::exchange(flows_[id].is_in_solve, true)) solved_flows_.push_back(id);
}

/// Computes the rate limits of all `pending_flows_` before changing any rate, so the result is independent of
/// their order.
void MultiClassSolver::apply_advertised_rates(double step_size) {
  rate_limits_.clear();
  for (const ActiveFlowId id : pending_flows_) {
    RateLimit best{graph_.get_peak_rate(id), {}};
    for (const auto& membership : graph_.get_memberships(id)) {
      // Skip a link whose spare capacity covers the flow's largest possible rate increase.
      if (graph_.get_spare_capacity(membership.contended_resource_id) >
              membership.weight * (best.rate - graph_.get_rate(id)) &&
          !advertised_rates_[membership.contended_resource_id].is_bottleneck && graph_.get_rate(id) > 0)
        continue;
      const int traffic_class =
          get_traffic_class(id, graph_.get_contended_resource(membership.contended_resource_id).resource);
      const double fair_rate =
          get_advertised_rates(membership.contended_resource_id).fair_rates[traffic_class];
      if (fair_rate < best.rate) best = {fair_rate, membership.contended_resource_id};
    }
    rate_limits_.push_back(best);
  }
  for (std::size_t i = 0; i < pending_flows_.size(); ++i) {
    const ActiveFlowId id = pending_flows_[i];
    const auto [advertised_rate, contended_resource_id] = rate_limits_[i];
    const double previous_rate = graph_.get_rate(id);
    const bool is_damped =
        phase_ == IterationPhase::Damped &&
        std::abs(advertised_rate - previous_rate) > previous_rate * (tolerance_ + kMinDampedRateChange);
    double rate = is_damped ? std::lerp(previous_rate, advertised_rate, step_size) : advertised_rate;
    if (phase_ == IterationPhase::Monotone) rate = std::min(rate, previous_rate);
    FlowState& flow = flows_[id];
    const ResourceId bottleneck = contended_resource_id.is_valid()
                                      ? graph_.get_contended_resource(contended_resource_id).resource
                                      : ResourceId();
    flow.is_pending = is_damped;
    flow.class_fraction =
        contended_resource_id.is_valid()
            ? advertised_rates_[contended_resource_id].class_fractions[get_traffic_class(id, bottleneck)]
            : 1;
    if (contended_resource_id.is_valid()) advertised_rates_[contended_resource_id].is_bottleneck = true;
    if (std::exchange(flow.bottleneck, bottleneck) == bottleneck && rate == previous_rate) continue;
    graph_.set_rate(id, rate);
    for (const auto& membership : graph_.get_memberships(id)) {
      if (!std::exchange(advertised_rates_[membership.contended_resource_id].is_dirty, true))
        dirty_resources_.push_back(membership.contended_resource_id);
    }
  }
  std::erase_if(pending_flows_, [&](ActiveFlowId id) { return !flows_[id].is_pending; });
}

void MultiClassSolver::assign_spare_capacity(ActiveFlowId id) {
  RateLimit increase{graph_.get_peak_rate(id) - graph_.get_rate(id), {}};
  for (const auto& membership : graph_.get_memberships(id)) {
    const double spare_rate = graph_.get_spare_capacity(membership.contended_resource_id) / membership.weight;
    if (spare_rate < increase.rate) increase = {spare_rate, membership.contended_resource_id};
  }
  if (increase.rate <= graph_.get_rate(id) * kAdvertisedRateEpsilon) return;
  graph_.set_rate(id, graph_.get_rate(id) + increase.rate);
  if (flows_[id].bottleneck.is_valid() || !increase.contended_resource_id.is_valid()) return;
  flows_[id].bottleneck = graph_.get_contended_resource(increase.contended_resource_id).resource;
  advertised_rates_[increase.contended_resource_id].is_bottleneck = true;
}

void MultiClassSolver::reevaluate_resource(ContendedResourceId id,
                                           std::vector<ActiveFlowId>& unblocked_flows) {
  advertised_rates_[id].is_dirty = false;
  const bool is_overloaded = graph_.get_spare_capacity(id) < -kSpareCapacityEpsilon;
  if (!is_overloaded && !advertised_rates_[id].is_bottleneck) return;
  const AdvertisedRates& advertised = get_advertised_rates(id);
  const auto& contended = graph_.get_contended_resource(id);
  const double tolerance_factor = 1 + kAdvertisedRateEpsilon + (is_overloaded ? 0 : tolerance_);
  for (const auto& member : contended.members) {
    const FlowState& flow = flows_[member.flow_id];
    const double fair_rate = advertised.fair_rates[get_traffic_class(member.flow_id, contended.resource)];
    const double rate = graph_.get_rate(member.flow_id);
    if (rate > fair_rate * tolerance_factor) {
      mark_flow_pending(member.flow_id);
    } else if (phase_ != IterationPhase::Monotone && flow.bottleneck == contended.resource &&
               fair_rate > rate * (1 + tolerance_ + kAdvertisedRateEpsilon)) {
      flow.is_in_solve || tolerance_ == 0 ? mark_flow_pending(member.flow_id)
                                          : unblocked_flows.push_back(member.flow_id);
    }
  }
}

}  // namespace fabricast::engine
