// Advances flows in time: each sends at its max-min rate and completes after a fixed tail latency.
//
// Rates are not re-solved at every arrival and departure. A flow that needs a new rate requests a solve at
// the next multiple of a power of two near `tolerance` x its duration, so that near-simultaneous events share
// one solve and a long transfer is not re-solved for every short one. A new flow's first rate applies
// retroactively from its start.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/engine.hpp"
#include "engine/core/event_queue.hpp"
#include "engine/flow/congestion_model.hpp"
#include "engine/flow/flow_resource_graph.hpp"
#include "engine/flow/max_min_solver.hpp"
#include "engine/flow/multi_class_solver.hpp"

namespace fabricast::engine {

/// A flow that sends `work_bytes` in at least `min_duration` and completes `tail_latency` later. If
/// `work_bytes` is zero, its duration is `min_duration` + `tail_latency`.
struct FlowSpec {
  RouteId route;
  double work_bytes = 0;
  Duration min_duration;
  Duration tail_latency;
  /// `source_rate` is the rate that the route's senders can sustain. It and `profile` are inputs of the
  /// congestion model.
  Rate source_rate;
  TransferProfileId profile;
  int traffic_class = 0;
};

class FlowTelemetryCollector;

class FlowScheduler {
 public:
  /// `congestion_model` may be null.
  FlowScheduler(FlowResourceGraph& graph, double tolerance, CongestionModel* congestion_model = nullptr,
                SenderResources sender_resources = {})
      : graph_(graph),
        solver_(graph, tolerance),
        tolerance_(tolerance),
        congestion_model_(congestion_model),
        sender_resources_(sender_resources) {}

  Time get_time() const { return now_; }

  /// Sets the bandwidth split between traffic classes, which are otherwise ignored. Call before any flow
  /// starts.
  void set_class_allocator(const ClassBandwidthAllocator& allocator) { class_allocator_ = allocator; }

  /// Call before any flow starts. `collector` must outlive the flows.
  void set_telemetry_collector(FlowTelemetryCollector& collector) { telemetry_collector_ = &collector; }

  void start_flow(const FlowSpec& spec, TransferId transfer);

  /// Removes all active flows. Returns each transfer with the remaining fraction of its work.
  std::vector<std::pair<TransferId, double>> stop_all_flows();

  /// Returns the fraction of the probed flows' sending time during which ProbeResult::spreads_congestion was
  /// true.
  double get_congestion_spreading_fraction() const {
    return congestion_spreading_seconds_ / std::max(probed_flow_seconds_, 1e-12);
  }

  /// Advances to the earliest completion and appends its transfers to `completed`, or to `time_limit` if that
  /// is earlier. Returns the new time.
  Time advance_time(Time time_limit, std::vector<TransferId>& completed);

 private:
  struct FlowProgress {
    TransferId transfer;
    double work_bytes = 0;
    /// Bytes remaining at `last_update_time`; they decrease at `rate * probe_result.efficiency`.
    double remaining_bytes = 0;
    double rate = 0;
    ProbeResult probe_result;
    double source_rate = 0;
    double uncontended_rate = 0;
    double paced_rate = 0;
    TransferProfileId profile;
    Time last_update_time;
    Duration tail_latency;
    Time send_end_time = Time::infinity();
    Time last_solve_time = Time::infinity();
    Time next_solve_time = Time::infinity();
    /// Time of the flow's only valid entry in `wakeups_`; its other entries are stale.
    Time wakeup_time = Time::infinity();
  };

  bool admit_flow(ActiveFlowId id, int traffic_class);
  void collect_unblocked_flows(ActiveFlowId departing_flow);
  void on_wakeup(ActiveFlowId id);
  void finish_flow(ActiveFlowId id);
  void solve_due_flows();
  void set_rate(ActiveFlowId id, double rate);
  void update_progress(ActiveFlowId id);
  ProbeResult estimate_efficiency(ActiveFlowId id, double rate);
  void request_solve(ActiveFlowId id);
  void schedule_wakeup(ActiveFlowId id);

  FlowResourceGraph& graph_;
  MaxMinSolver solver_;
  /// Permanently replaces `solver_` once a flow of a second traffic class starts.
  std::optional<MultiClassSolver> multi_class_solver_;
  std::optional<ClassBandwidthAllocator> class_allocator_;
  std::optional<int> first_traffic_class_;
  double tolerance_;
  CongestionModel* congestion_model_;
  SenderResources sender_resources_;
  FlowTelemetryCollector* telemetry_collector_ = nullptr;
  Time now_;
  double probed_flow_seconds_ = 0;
  double congestion_spreading_seconds_ = 0;
  IdVector<ActiveFlowId, FlowProgress> flow_progress_;
  EventQueue<ActiveFlowId> wakeups_;
  EventQueue<TransferId> completions_;
  std::vector<ActiveFlowId> due_flows_;
  std::vector<ActiveFlowId> unblocked_flows_;
};

}  // namespace fabricast::engine
