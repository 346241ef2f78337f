// Models the time that transfers wait for retransmission timeouts under random loss.
//
// Most losses are detected as a sequence gap and cost only bandwidth. A timeout is needed when no packet
// follows the lost one on its queue pair, when a flow's last ACK is lost, or when go-back-N loses its single
// NAK or the retransmission. These stalls are too rare for a single-bottleneck probe to observe, and each
// lasts a full timeout, so they are sampled with the run's seed rather than averaged.
#pragma once

#include "engine/flow/route_builder.hpp"

namespace fabricast::engine {

class RetransmissionTimeoutModel {
 public:
  /// A zero `timeout` disables the model.
  RetransmissionTimeoutModel(const SimulationContext& context, Duration timeout);

  Duration sample_delay(const workload::Flow& flow, const RouteMetrics& route) {
    return has_loss(route) ? sample_lossy_delay(flow, route) : Duration();
  }
  Duration sample_delay(const CollectiveOperation& operation, const RouteMetrics& route) {
    return has_loss(route)
               ? sample_lossy_delay(*operation.instances.front().plan, operation.repeat_count, route)
               : Duration();
  }

 private:
  bool has_loss(const RouteMetrics& route) const {
    return is_enabled_ && route.connection_count > 0 && get_loss_rate(route) > 0;
  }
  double get_loss_rate(const RouteMetrics& route) const { return context_.loss_rate + route.loss_rate; }
  Duration sample_lossy_delay(const workload::Flow& flow, const RouteMetrics& route);
  Duration sample_lossy_delay(const workload::CollectivePlan& plan, int repeat_count,
                              const RouteMetrics& route);
  /// Samples the total timeout delay of `expected_stalls` stalls over `round_count` rounds. Each round with a
  /// stall adds one `timeout_`. Returns the maximum over `pipeline_count` independent pipelines.
  Duration sample_stall_time(double expected_stalls, double round_count, int pipeline_count = 1);
  double compute_stalls_per_packet(const RouteMetrics& route) const;

  const SimulationContext& context_;
  Duration timeout_;
  bool is_enabled_;
  Random random_;
};

}  // namespace fabricast::engine
