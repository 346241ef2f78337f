#include "engine/flow/flow_engine.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/flow/flow_scheduler.hpp"
#include "engine/flow/flow_telemetry_collector.hpp"
#include "engine/flow/retransmission_timeout_model.hpp"
#include "engine/flow/route_builder.hpp"
#include "engine/flow/stalled_transfer_tracker.hpp"

namespace fabricast::engine {
namespace {

/// `victim_flows_likely` is set if the congestion spreading fraction exceeds this threshold. Lower fractions
/// result from brief overlaps of mostly disjoint transfers.
constexpr double kMinSpreadingTimeFraction = 0.1;

/// Returns whether `fabric` can drop packets or leave a bottleneck idle. Credit-based flow control alone does
/// neither.
bool can_underutilize_links(const Fabric& fabric) {
  return fabric.flow_control != FlowControl::Credit || fabric.congestion_control != kNoCongestionControl ||
         fabric.transport.receiver_credits || !fabric.classes.lossy_classes.empty();
}

Rate compute_payload_line_rate(const SimulationContext& context) {
  return context.placement.get_server().nic_rate / context.get_stripe_count() *
         (context.fabric.mtu / (context.fabric.mtu + context.fabric.header_size));
}

/// All channels and instances of a collective operation form one flow. Each channel carries an equal part and
/// the operation ends with the slowest, so in isolation its duration equals that with one flow per channel.
class FlowEngine final : public Engine {
 public:
  FlowEngine(const SimulationContext& context, const FlowSettings& settings, CongestionProbe* probe,
             InitialConnectionState initial_state, RunRecorder* recorder)
      : context_(context),
        initial_state_(initial_state),
        route_builder_(context_),
        graph_(route_builder_.compute_capacities()),
        congestion_model_(probe != nullptr && can_underutilize_links(context.fabric)
                              ? std::optional<CongestionModel>(std::in_place, *probe,
                                                               compute_payload_line_rate(context), settings)
                              : std::nullopt),
        timeout_model_(context_, probe != nullptr ? probe->get_timeout() : Duration()),
        scheduler_(graph_, settings.tolerance, congestion_model_ ? &*congestion_model_ : nullptr,
                   route_builder_.get_sender_resources()) {
    scheduler_.set_class_allocator(ClassBandwidthAllocator(context.fabric));
    if (recorder != nullptr)
      scheduler_.set_telemetry_collector(
          telemetry_collector_.emplace(context_, graph_, route_builder_.get_sender_resources(), *recorder));
    if (context.network_state == nullptr) return;
    stall_tracker_.emplace(
        context_, probe != nullptr ? probe->get_timeout() : context.fabric.estimate_initial_timeout());
    stall_tracker_->apply_link_events(Time());
    next_fault_check_time_ = stall_tracker_->get_next_check_time(Time());
  }

  CollectiveOperationId prepare_operation(CollectiveOperation operation) override {
    const auto [entry, inserted] = operation_routes_.try_emplace(compute_route_key(operation));
    if (inserted) entry->second = add_route(operation);
    const RouteMetrics& metrics = routes_[entry->second].metrics;
    const DependencyChainTimes chain_times =
        compute_chain_times(operation, metrics, context_.placement.get_server().nic_rate);
    const double total_bytes = operation.instances.front().plan->size.to_double() * operation.repeat_count;
    FlowSpec spec{entry->second, total_bytes * metrics.max_queue_pair_fraction, chain_times.min_duration,
                  chain_times.tail_latency, metrics.source_rate};
    spec.traffic_class = get_traffic_class(operation.traffic_class);
    if (congestion_model_ && metrics.connection_count > 0)
      spec.profile = congestion_model_->register_profile(make_transfer_profile(operation, metrics),
                                                         operation.instances.front().plan->phase_count);
    return operations_.add({std::move(operation), spec, total_bytes});
  }

  void start_transfer(CollectiveOperationId id, TransferId transfer) override {
    const PreparedOperation& prepared_operation = operations_[id];
    FlowSpec spec = prepared_operation.spec;
    if (is_route_stale(spec.route))
      replace_route(spec.route, route_builder_.build_route(prepared_operation.operation, graph_));
    const RouteState& route = routes_[spec.route];
    if (spec.profile.is_valid() && route.was_used)
      spec.profile =
          congestion_model_->get_repeated_profile(spec.profile, scheduler_.get_time() - route.last_use_time);
    spec.tail_latency += record_timeout_delay(
        transfer, timeout_model_.sample_delay(prepared_operation.operation, route.metrics));
    start_flow(spec, prepared_operation.total_bytes, transfer);
  }

  void start_transfer(const workload::Flow& flow, TransferId transfer) override {
    const std::uint64_t identity =
        context_.fabric.uses_path_hashing() || context_.get_stripe_count() > 1 ? flow.flow_id : 0;
    const auto [entry, inserted] = flow_routes_.try_emplace(hash_integers(
        flow.from.get_index(), flow.to.get_index(), context_.count_queue_pairs(flow), identity));
    if (inserted) {
      entry->second = add_route(flow);
    } else if (is_route_stale(entry->second)) {
      replace_route(entry->second, route_builder_.build_route(flow, graph_));
    }
    const RouteMetrics& metrics = routes_[entry->second].metrics;
    const double work_bytes = flow.size.to_double() * metrics.max_queue_pair_fraction;
    const TransferProfileId profile =
        congestion_model_
            ? congestion_model_->register_profile({.bytes_per_queue_pair = Bytes::from_double(work_bytes)})
            : TransferProfileId();
    start_flow({entry->second, work_bytes, Duration(),
                metrics.mean_one_way_latency * 2 +
                    record_timeout_delay(transfer, timeout_model_.sample_delay(flow, metrics)),
                metrics.source_rate, profile, get_traffic_class(flow.priority)},
               flow.size.to_double(), transfer);
  }

  Time advance_time(Time time_limit, std::vector<TransferId>& completed) override {
    const std::size_t initial_count = completed.size();
    Time now = scheduler_.advance_time(
        stall_tracker_ ? std::min(time_limit, next_fault_check_time_) : time_limit, completed);
    while (stall_tracker_ && now == next_fault_check_time_ && now <= Time::get_horizon()) {
      apply_link_events();
      now = scheduler_.advance_time(
          completed.size() > initial_count ? now : std::min(time_limit, next_fault_check_time_), completed);
    }
    for (const TransferId transfer : std::span(completed).subspan(initial_count)) {
      RouteState& route = routes_[route_by_transfer_[transfer]];
      route.last_use_time = now;
      route.was_used = true;
    }
    return now;
  }

  NetworkTotals finish_run() override {
    totals_.victim_flows_likely = scheduler_.get_congestion_spreading_fraction() > kMinSpreadingTimeFraction;
    if (stall_tracker_) totals_.recovery_time = stall_tracker_->get_recovery_time();
    if (telemetry_collector_) {
      telemetry_collector_->finish_run();
      std::vector<RouteId> operation_routes;
      operation_routes.reserve(operations_.size());
      for (const PreparedOperation& operation : operations_) operation_routes.push_back(operation.spec.route);
      telemetry_collector_->record_operation_routes(operation_routes);
    }
    return totals_;
  }

 private:
  struct RouteState {
    RouteMetrics metrics;
    Time last_use_time;
    bool was_used = false;
    /// Value of `epoch_` when the route was built, and a callback that rebuilds the route. Both are used only
    /// in runs with faults.
    int epoch = 0;
    std::function<BuiltRoute()> rebuild_route;
  };
  struct PreparedOperation {
    CollectiveOperation operation;
    FlowSpec spec;
    /// Bytes of the operation, summed over all repetitions.
    double total_bytes = 0;
  };

  int get_traffic_class(int priority) const {
    return priority >= 0 ? priority : context_.fabric.classes.data_class;
  }

  Duration record_timeout_delay(TransferId transfer, Duration delay) {
    if (delay > Duration() && telemetry_collector_)
      telemetry_collector_->record_stall(transfer, network::LinkId(), StallKind::Timeout, delay);
    return delay;
  }

  /// Returns a hash that is equal for operations that load the same connections in the same proportions,
  /// regardless of their size.
  std::uint64_t compute_route_key(const CollectiveOperation& operation) const {
    std::uint64_t key = hash_integers(operation.communicator_id);
    for (const CollectiveInstance& instance : operation.instances) {
      const workload::CollectivePlan& plan = *instance.plan;
      const bool shares_all_gather_route =
          plan.algorithm == Algorithm::Ring && plan.collective == Collective::ReduceScatter;
      key = hash_integers(key, shares_all_gather_route ? Collective::AllGather : plan.collective,
                          plan.is_unidirectional, plan.algorithm, plan.protocol, plan.channel_count,
                          context_.count_queue_pairs(plan));
    }
    return key;
  }

  /// Returns the probe parameters of `operation`. Each of a connection's `queue_pair_count` queue pairs gets
  /// an equal part of its message window.
  ProbeKey make_transfer_profile(const CollectiveOperation& operation, const RouteMetrics& metrics) const {
    const workload::CollectivePlan& plan = *operation.instances.front().plan;
    const int queue_pair_count = context_.count_queue_pairs(plan);
    return {.bytes_per_queue_pair = plan.size * (metrics.max_queue_pair_fraction / plan.phase_count),
            .message_window =
                MessageWindowParams{plan.slice_size * (plan.get_wire_overhead_factor() *
                                                       plan.edges_per_connection / queue_pair_count),
                                    plan.message_costs.window_size, plan.message_costs.posting_delay},
            .is_warm = initial_state_ != InitialConnectionState::New,
            .idle_gap = initial_state_ == InitialConnectionState::Active || operation.repeat_count > 1
                            ? std::optional(Duration())
                            : std::nullopt};
  }

  void start_flow(FlowSpec spec, double total_bytes, TransferId transfer) {
    if (const auto socket_rate = context_.fabric.host_stack.get_socket_rate();
        socket_rate && routes_[spec.route].metrics.connection_count > 0) {
      spec.min_duration = std::max(spec.min_duration, seconds(spec.work_bytes / socket_rate->count()));
      spec.source_rate = std::min(spec.source_rate, *socket_rate);
    }
    while (route_by_transfer_.size() <= transfer.get_index()) route_by_transfer_.add({});
    route_by_transfer_[transfer] = spec.route;
    const RouteMetrics& metrics = routes_[spec.route].metrics;
    totals_.payload_bytes += total_bytes * metrics.payload_fraction;
    totals_.spine_bytes += total_bytes * metrics.spine_fraction;
    if (!stall_tracker_) return scheduler_.start_flow(spec, transfer);

    while (flow_specs_.size() <= transfer.get_index()) flow_specs_.add({});
    flow_specs_[transfer] = spec;
    if (!stall_tracker_->is_route_blocked(metrics, graph_.get_loads(spec.route)))
      return scheduler_.start_flow(spec, transfer);
    stall_tracker_->add_transfer(transfer, spec);
    next_fault_check_time_ = scheduler_.get_time();
  }

  /// Stops every transfer, updates the link states and routes, and restarts the transfers that are not
  /// stalled.
  void apply_link_events() {
    const Time now = scheduler_.get_time();
    const auto stopped = scheduler_.stop_all_flows();
    if (telemetry_collector_) record_fault_stalls(now);
    if (stall_tracker_->apply_link_events(now)) ++epoch_;
    for (const auto& [transfer, remaining_fraction] : stopped) {
      FlowSpec& spec = flow_specs_[transfer];
      spec.work_bytes *= remaining_fraction;
      spec.min_duration = spec.min_duration * remaining_fraction;
      stall_tracker_->add_transfer(transfer, spec);
    }
    stall_tracker_->clear_paused_links();
    for (const StalledTransferTracker::StalledTransfer& stalled : stall_tracker_->get_stalled_transfers()) {
      RouteState& route = routes_[stalled.remaining_spec.route];
      if (route.epoch != epoch_) replace_route(stalled.remaining_spec.route, route.rebuild_route());
      stall_tracker_->mark_paused_links(route.metrics, now);
    }
    const auto get_route_metrics = [&](RouteId route) -> const RouteMetrics& {
      return routes_[route].metrics;
    };
    for (const StalledTransferTracker::StalledTransfer& stalled :
         stall_tracker_->release_transfers(now, get_route_metrics, graph_))
      scheduler_.start_flow(stalled.remaining_spec, stalled.transfer);
    next_fault_check_time_ = stall_tracker_->get_next_check_time(now);
  }

  void record_fault_stalls(Time now) {
    if (context_.network_state->get_next_event_time() == now) telemetry_collector_->flush_all_routes();
    for (const StalledTransferTracker::StalledTransfer& stalled : stall_tracker_->get_stalled_transfers()) {
      // Skip a newly started transfer, whose `blocking_link` and `is_link_down` are not set yet.
      if (stalled.blocking_link.is_valid() || stalled.is_link_down)
        telemetry_collector_->record_stall(stalled.transfer, stalled.blocking_link,
                                           stalled.is_link_down ? StallKind::LinkDown : StallKind::Paused,
                                           now - last_fault_check_time_);
    }
    last_fault_check_time_ = now;
  }

  bool is_route_stale(RouteId route) const {
    if (routes_[route].epoch != epoch_) return true;
    return uses_flowlets_ && graph_.is_route_idle(route) &&
           scheduler_.get_time() - routes_[route].last_use_time > context_.fabric.flowlet_gap;
  }

  /// `Transfer` is CollectiveOperation or Flow.
  template <class Transfer>
  RouteId add_route(const Transfer& transfer) {
    BuiltRoute built_route = route_builder_.build_route(transfer, graph_);
    RouteState route{
        .metrics = std::move(built_route.metrics), .last_use_time = scheduler_.get_time(), .epoch = epoch_};
    if (stall_tracker_)
      route.rebuild_route = [this, transfer] { return route_builder_.build_route(transfer, graph_); };
    routes_.add(std::move(route));
    return graph_.add_route(std::move(built_route.loads));
  }

  void replace_route(RouteId id, BuiltRoute built_route) {
    if (telemetry_collector_) telemetry_collector_->flush_route(id);
    graph_.replace_route_loads(id, std::move(built_route.loads));
    if (!stall_tracker_) return;
    // Keep `max_queue_pair_fraction`, because FlowSpec::work_bytes was computed from it before rerouting.
    built_route.metrics.max_queue_pair_fraction = routes_[id].metrics.max_queue_pair_fraction;
    routes_[id].metrics = std::move(built_route.metrics);
    routes_[id].epoch = epoch_;
  }

  SimulationContext context_;
  InitialConnectionState initial_state_;
  bool uses_flowlets_ = context_.fabric.load_balancing == LoadBalancing::Flowlet;
  RouteBuilder route_builder_;
  FlowResourceGraph graph_;
  std::optional<CongestionModel> congestion_model_;
  RetransmissionTimeoutModel timeout_model_;
  FlowScheduler scheduler_;
  NetworkTotals totals_;
  std::optional<FlowTelemetryCollector> telemetry_collector_;

  std::optional<StalledTransferTracker> stall_tracker_;
  Time next_fault_check_time_ = Time::infinity();
  Time last_fault_check_time_;
  int epoch_ = 0;
  IdVector<TransferId, FlowSpec> flow_specs_;

  IdVector<RouteId, RouteState> routes_;
  std::unordered_map<std::uint64_t, RouteId> operation_routes_;
  std::unordered_map<std::uint64_t, RouteId> flow_routes_;
  IdVector<CollectiveOperationId, PreparedOperation> operations_;
  IdVector<TransferId, RouteId> route_by_transfer_;
};

}  // namespace

std::unique_ptr<Engine> make_flow_engine(const SimulationContext& context, const FlowSettings& settings,
                                         CongestionProbe* probe, InitialConnectionState initial_state,
                                         RunRecorder* recorder) {
  return std::make_unique<FlowEngine>(context, settings, probe, initial_state, recorder);
}

}  // namespace fabricast::engine
