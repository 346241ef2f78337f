// Rate allocation for flows of multiple traffic classes. Each link is first divided among the classes,
// independently of their flow counts as in a switch arbiter, and each class's allocation is then shared
// max-min fairly.
//
// A contended link advertises a fair rate per class: the maximum that one flow may use, given the demands of
// the others. A flow takes its lowest advertised rate, which changes the rates advertised by its other links;
// this is iterated to a fixed point (as in Charny, Clark and Jain, "Congestion control with explicit rate
// indication", 1995). The interface matches MaxMinSolver, which is faster and is used while there is only one
// class.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/flow/flow_resource_graph.hpp"
#include "network/transport/arbiter.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::engine {

using PerClassValues = std::array<double, kTrafficClassCount>;

/// The steady-state bandwidth split of an egress arbiter.
class ClassBandwidthAllocator {
 public:
  explicit ClassBandwidthAllocator(const Fabric& fabric);

  /// Returns each class's allocation of `capacity`. Bandwidth that a class does not use goes to the other
  /// classes.
  PerClassValues allocate_bandwidth(double capacity, const PerClassValues& demands) const;

 private:
  void allocate_weighted_bandwidth(network::ClassSet classes, double capacity, const PerClassValues& demands,
                                   PerClassValues& allocations) const;

  network::ClassSet strict_classes_;
  PerClassValues weights_{};
  /// Fraction of a link that the strict-priority classes must leave to the other classes.
  double min_low_priority_fraction_ = 0;
};

class MultiClassSolver {
 public:
  /// Resources with an index of `first_classless_resource` or higher are inside servers and ignore traffic
  /// classes.
  MultiClassSolver(FlowResourceGraph& graph, const ClassBandwidthAllocator& allocator, double tolerance,
                   int first_classless_resource)
      : graph_(graph),
        allocator_(allocator),
        tolerance_(tolerance),
        first_classless_resource_(first_classless_resource) {}

  /// Registers flow `id` in `traffic_class`. Returns true if it is uncontended and so runs at its peak rate;
  /// any other flow keeps its rate until it is next solved.
  bool admit_flow(ActiveFlowId id, int traffic_class);
  void collect_unblocked_flows(ActiveFlowId departing_flow, std::vector<ActiveFlowId>& unblocked_flows);
  std::span<const ActiveFlowId> solve_rates(std::span<const ActiveFlowId> due_flows,
                                            std::vector<ActiveFlowId>& unblocked_flows);

  /// Returns the fraction of the flow's bottleneck that is allocated to its class.
  double get_class_fraction(ActiveFlowId id) const { return flows_[id].class_fraction; }

 private:
  /// Phase of the fixed-point iteration. A solve starts as Undamped, and continues as Damped and then
  /// Monotone if flows that share links oscillate.
  enum class IterationPhase {
    /// A flow demands its peak rate at its bottleneck, and takes the advertised rate.
    Undamped,
    /// A flow demands only its current rate, and moves one step towards the advertised rate.
    Damped,
    /// Rates only decrease, until no link is overloaded.
    Monotone,
  };
  struct FlowState {
    int traffic_class = 0;
    /// Resource that limits the flow; invalid if the flow runs at its peak rate.
    ResourceId bottleneck;
    double class_fraction = 1;
    bool is_in_solve = false;
    bool is_pending = false;
  };
  struct AdvertisedRates {
    PerClassValues fair_rates{};
    PerClassValues class_fractions{};
    /// The cached rates are valid while `epoch` equals the solver's `epoch_`.
    std::uint64_t epoch = 0;
    bool is_dirty = false;
    bool is_bottleneck = false;
  };
  struct RateLimit {
    double rate;
    ContendedResourceId contended_resource_id;
  };

  int get_traffic_class(ActiveFlowId id, ResourceId resource) const;
  double get_demand(ActiveFlowId id, ResourceId resource) const;
  const AdvertisedRates& get_advertised_rates(ContendedResourceId id);
  double compute_fair_rate(ContendedResourceId id, int traffic_class, double allocation);
  void mark_flow_pending(ActiveFlowId id);
  void apply_advertised_rates(double step_size);
  void assign_spare_capacity(ActiveFlowId id);
  void reevaluate_resource(ContendedResourceId id, std::vector<ActiveFlowId>& unblocked_flows);

  FlowResourceGraph& graph_;
  ClassBandwidthAllocator allocator_;
  double tolerance_;
  int first_classless_resource_;
  IdVector<ActiveFlowId, FlowState> flows_;
  IdVector<ContendedResourceId, AdvertisedRates> advertised_rates_;
  std::uint64_t epoch_ = 0;

  // State of the current solve_rates() call.
  IterationPhase phase_ = IterationPhase::Undamped;
  std::vector<ActiveFlowId> solved_flows_;
  std::vector<ActiveFlowId> pending_flows_;
  std::vector<RateLimit> rate_limits_;
  std::vector<ContendedResourceId> dirty_resources_;
  /// Demand and weight of each flow on the resource.
  std::vector<std::pair<double, double>> weighted_demands_;
};

}  // namespace fabricast::engine
