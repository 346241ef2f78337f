// Incremental max-min fair rate solver.
//
// Rates are max-min fair when every flow is at its peak rate or crosses a saturated resource on which no flow
// is faster (Bertsekas and Gallager, Data Networks, section 6.5.2). Progressive filling raises the active
// flows, initially `due_flows`, from zero while all other rates stay fixed. When a resource saturates, any
// faster flow on it becomes active too. Afterwards, a fixed flow whose bottleneck has gained capacity is
// unblocked and needs a separate solve. Relative differences within `tolerance` are ignored; no resource ever
// exceeds its capacity.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/flow/flow_resource_graph.hpp"

namespace fabricast::engine {

class MaxMinSolver {
 public:
  MaxMinSolver(FlowResourceGraph& graph, double tolerance) : graph_(graph), tolerance_(tolerance) {}

  /// If flow `id` is uncontended, sets it to its peak rate and returns true. Otherwise its rate stays zero
  /// until solve_rates() solves it.
  bool admit_flow(ActiveFlowId id);

  /// Appends to `unblocked_flows` the flows whose rates may increase without `departing_flow`. Call before
  /// removing it.
  void collect_unblocked_flows(ActiveFlowId departing_flow, std::vector<ActiveFlowId>& unblocked_flows);

  /// Returns true if the unblocked flow `id` has another bottleneck at its current rate, and so needs no
  /// solve.
  bool is_still_bottlenecked(ActiveFlowId id);

  /// Returns the solved flows: `due_flows`, and those whose rates had to decrease. At tolerance zero the
  /// unblocked flows are solved too; otherwise they are appended to `unblocked_flows`.
  std::span<const ActiveFlowId> solve_rates(std::span<const ActiveFlowId> due_flows,
                                            std::vector<ActiveFlowId>& unblocked_flows);

  /// Returns the resource that limits flow `id`, or an invalid ID if it runs at its peak rate.
  ResourceId get_bottleneck(ActiveFlowId id) const { return flows_[id].bottleneck; }

 private:
  struct FlowState {
    /// Resource that limits the flow; invalid if the flow runs at its peak rate.
    ResourceId bottleneck;
    enum : std::uint8_t { Fixed, Active, Frozen } stage = Fixed;
    double previous_rate = 0;
  };
  struct ResourceState {
    /// Total weight and count of the active flows on the resource.
    double active_weight = 0;
    int active_flow_count = 0;
    bool is_dirty = false;
    /// True if the resource may be the bottleneck of a flow that has not yet been reported as unblocked.
    bool is_bottleneck = false;
  };
  /// A rate at which a resource saturates or a flow reaches its peak.
  struct SaturationPoint {
    double fair_rate;
    ContendedResourceId contended_resource_id;
    ActiveFlowId flow;
  };

  void activate_flow(ActiveFlowId id);
  double compute_fair_rate(ContendedResourceId id) const;
  void run_progressive_filling();
  void process_rate_band();
  void push_saturation_point(const SaturationPoint& point);
  void saturate_resource(ContendedResourceId id, double fair_rate);
  bool activate_faster_flows(ContendedResourceId id, double fair_rate);
  void freeze_flow(ActiveFlowId id, double rate, ResourceId bottleneck);
  void find_unblocked_flows(ContendedResourceId id, std::vector<ActiveFlowId>& unblocked_flows) const;

  FlowResourceGraph& graph_;
  double tolerance_;
  IdVector<ActiveFlowId, FlowState> flows_;
  IdVector<ContendedResourceId, ResourceState> resources_;

  // State of the current solve_rates() call.
  std::vector<ActiveFlowId> solved_flows_;
  std::vector<ContendedResourceId> dirty_resources_;
  int active_flow_count_ = 0;
  std::vector<ActiveFlowId> active_flows_;
  std::vector<ContendedResourceId> active_resources_;
  /// Min-heap of the saturation points up to `band_upper_bound_`.
  std::vector<SaturationPoint> saturation_heap_;
  double band_upper_bound_ = 0;
};

}  // namespace fabricast::engine
