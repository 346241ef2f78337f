#include "analysis/explain/ideal_fct_estimator.hpp"

#include <algorithm>

#include "engine/flow/route_builder.hpp"

namespace fabricast::explain {

struct IdealFctEstimator::RoutingState {
  explicit RoutingState(const engine::SimulationContext& fault_free_context)
      : context(fault_free_context), builder(context), idle_graph(builder.compute_capacities()) {}

  engine::SimulationContext context;
  engine::RouteBuilder builder;
  engine::FlowResourceGraph idle_graph;
};

IdealFctEstimator::IdealFctEstimator(const ObservedRun& run) : run_(run) {}
IdealFctEstimator::~IdealFctEstimator() = default;

IdealFct IdealFctEstimator::estimate_fct(int transfer) {
  if (!routing_state_) {
    engine::SimulationContext fault_free_context = run_.context;
    fault_free_context.network_state = nullptr;
    routing_state_ = std::make_unique<RoutingState>(fault_free_context);
  }
  const engine::TransferRecord& record = run_.get_transfer(transfer);
  const engine::CollectiveOperation& operation = record.operation;
  const engine::RouteMetrics metrics =
      record.is_flow() ? routing_state_->builder.build_route(record.flow, routing_state_->idle_graph).metrics
                       : routing_state_->builder.build_route(operation, routing_state_->idle_graph).metrics;
  const double size = record.is_flow()
                          ? record.flow.size.to_double()
                          : operation.instances.front().plan->size.to_double() * operation.repeat_count;
  const engine::DependencyChainTimes chains =
      record.is_flow()
          ? engine::DependencyChainTimes{.tail_latency = metrics.mean_one_way_latency * 2}
          : engine::compute_chain_times(operation, metrics, run_.context.placement.get_server().nic_rate);
  const Rate rate = std::min(metrics.source_rate,
                             run_.context.fabric.host_stack.get_socket_rate().value_or(metrics.source_rate));
  return {std::max(chains.min_duration, seconds(size * metrics.max_queue_pair_fraction / rate.count())) +
              chains.tail_latency,
          chains.tail_latency};
}

}  // namespace fabricast::explain
