#include "engine/flow/retransmission_timeout_model.hpp"

#include <algorithm>

namespace fabricast::engine {
namespace {

/// Maximum `round_count * pipeline_count` that is always sampled. Above it, the expected delay is used if
/// more than one stall per pipeline is expected.
constexpr double kMaxSampledRounds = 1000;

}  // namespace

RetransmissionTimeoutModel::RetransmissionTimeoutModel(const SimulationContext& context, Duration timeout)
    : context_(context),
      timeout_(timeout),
      is_enabled_(timeout > Duration() && !context.fabric.switch_settings.link_retry),
      random_(context.seed, "timeouts") {}

double RetransmissionTimeoutModel::compute_stalls_per_packet(const RouteMetrics& route) const {
  const double double_loss_probability =
      context_.loss_rate * (context_.loss_rate + 2 * route.loss_rate) + route.mean_squared_loss_rate;
  return context_.fabric.recovery == Recovery::GoBackN ? 2 * double_loss_probability : 0;
}

Duration RetransmissionTimeoutModel::sample_lossy_delay(const workload::Flow& flow,
                                                        const RouteMetrics& route) {
  const int queue_pair_count = context_.count_queue_pairs(flow);
  const double packet_count = std::ceil(flow.size / context_.fabric.mtu / queue_pair_count);
  // The receiver detects a gap only after more than get_reorder_limit() later packets have arrived.
  const double tail_packet_count = std::min(packet_count, 1.0 + context_.fabric.get_reorder_limit()) + 1;
  const double stalls_per_connection =
      tail_packet_count * get_loss_rate(route) + packet_count * compute_stalls_per_packet(route);
  return sample_stall_time(queue_pair_count * stalls_per_connection,
                           std::ceil(1 + 4 * packet_count * compute_stalls_per_packet(route)));
}

Duration RetransmissionTimeoutModel::sample_lossy_delay(const workload::CollectivePlan& plan,
                                                        int repeat_count, const RouteMetrics& route) {
  const auto message_count = static_cast<double>(plan.message_count);
  const double window = std::min<double>(plan.message_costs.window_size, message_count);
  const double packet_count =
      std::ceil(plan.slice_size * plan.get_wire_overhead_factor() / context_.fabric.mtu);
  // The sender stops at `window` messages, so a loss is detected as a gap only if more than
  // get_reorder_limit() packets follow it on the same queue pair.
  const double following_packet_count =
      (std::ceil(window * plan.edges_per_connection / context_.count_queue_pairs(plan)) - 1) * packet_count;
  const double tail_packets_per_message =
      std::clamp(1.0 + context_.fabric.get_reorder_limit() - following_packet_count, 0.0, packet_count);
  const double final_tail_packets =
      std::min(message_count * packet_count, 1.0 + context_.fabric.get_reorder_limit());
  const double tail_packet_count = std::max(tail_packets_per_message * message_count, final_tail_packets);
  const double stalls_per_connection = tail_packet_count * get_loss_rate(route) +
                                       message_count * packet_count * compute_stalls_per_packet(route);
  // A ring stalls until the lost message arrives and can stall again at every step, so one round spans a step
  // or `window` messages, whichever is larger.
  const double messages_per_round =
      std::max(window, 1.0 * plan.message_costs.messages_per_step * plan.shape.local_rank_count);
  const double round_count = std::max({1.0,
                                       tail_packets_per_message > 0 || compute_stalls_per_packet(route) > 0
                                           ? std::ceil(message_count / messages_per_round)
                                           : 1,
                                       plan.pipeline_fill.crossing_count});
  return sample_stall_time(stalls_per_connection * route.connection_count * repeat_count,
                           round_count * repeat_count, plan.channel_count * plan.head_count);
}

Duration RetransmissionTimeoutModel::sample_stall_time(double expected_stalls, double round_count,
                                                       int pipeline_count) {
  const double stall_probability = 1 - std::exp(-expected_stalls / round_count / pipeline_count);
  if (round_count * pipeline_count > kMaxSampledRounds && stall_probability * round_count > 1)
    return timeout_ * (stall_probability * round_count);
  int max_stall_count = 0;
  for (int pipeline = 0; pipeline < pipeline_count; ++pipeline) {
    // The number of rounds between stalls is geometrically distributed.
    const auto sample_stall_interval = [&] {
      return std::floor(std::log(1 - random_.sample_uniform()) / std::log1p(-stall_probability)) + 1;
    };
    int stall_count = 0;
    double round = sample_stall_interval();
    while (stall_probability > 0 && round <= round_count) {
      ++stall_count;
      round += sample_stall_interval();
    }
    max_stall_count = std::max(max_stall_count, stall_count);
  }
  return timeout_ * max_stall_count;
}

}  // namespace fabricast::engine
