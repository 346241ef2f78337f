#include <algorithm>
#include <ranges>

#include "analysis/explain/causes.hpp"

namespace fabricast::explain {
namespace {

/// Minimum cost of a reported cause, as a fraction of the path's duration.
constexpr double kMinSignificantCostFraction = 0.02;
/// Ratio of a link's busy time to the mean of its parallel links at which the load counts as imbalanced.
constexpr double kLinkImbalanceThreshold = 1.25;
constexpr double kOversubscriptionThreshold = 1.05;
/// Ratio of a flow's duration to the busy time of its busiest link above which the link's idle fraction is
/// reported.
constexpr double kMinIdleLinkDurationRatio = 1.5;
/// Upper estimate, in NIC latencies, of the round trip that every flow adds to its serialization time.
constexpr int kNicLatenciesPerFlow = 8;
/// Minimum fraction of the time lost at a link that backoff must cause to be reported.
constexpr double kMinSignificantBackoffFraction = 0.25;
/// Minimum ratio of retransmissions to delivered data packets for spurious retransmissions to be reported.
constexpr double kMinSignificantRetransmitFraction = 0.05;
/// Maximum fraction of a path's duration that a healthy run may lose. A larger loss is reported even if no
/// cause is identified.
constexpr double kMaxHealthyLossFraction = 0.2;
constexpr int kMaxListedCollidingFlows = 4;

class TrafficCauseDetector {
 public:
  TrafficCauseDetector(const ObservedRun& run, const LinkFlowIndex& flow_index,
                       std::vector<SlowdownCause>& causes)
      : run_(run), flow_index_(flow_index), causes_(causes) {}

  void add_congestion_causes(const PathLosses& path) {
    std::map<CauseKind, std::vector<LinkLoss>> by_kind;
    for (const LinkLoss& loss : path.losses) {
      // Skip links into a NIC that discards packets: they are congested only by the resulting
      // retransmissions.
      if (loss.kind != engine::StallKind::SharedLink || !is_link_congested(loss.link) ||
          run_.get_link_stats(loss.link).dropped_by_nic)
        continue;
      const CauseKind kind = classify_congestion(loss.link);
      LinkLoss attributed_loss = loss;
      if (const double oversubscription_fraction = compute_oversubscription_fraction(loss.link, kind);
          oversubscription_fraction > 0) {
        attributed_loss.lost_time = loss.lost_time * (1 - oversubscription_fraction);
        by_kind[CauseKind::Oversubscription].emplace_back(loss).lost_time -= attributed_loss.lost_time;
      }
      by_kind[kind].push_back(attributed_loss);
    }
    for (const auto& [kind, losses] : by_kind) {
      Duration cost;
      for (const LinkLoss& loss : losses) cost += loss.lost_time;
      // Report an overload with `has_overflow` regardless of `cost`, because its timeouts can exceed its
      // direct cost.
      const bool has_overflow = run_.get_packet_counters(losses.front().link).drop_count >
                                run_.get_packet_counters(losses.front().link).corrupted_packet_count;
      if (cost < path.duration * kMinSignificantCostFraction && !has_overflow) continue;
      if (kind == CauseKind::Oversubscription && try_attribute_cost_to_hardware(losses.front().link, cost))
        continue;
      SlowdownCause* existing_cause = find_cause(kind);
      if (existing_cause == nullptr) existing_cause = &causes_.emplace_back();
      if (!existing_cause->attributed_time || cost > *existing_cause->attributed_time)
        *existing_cause = make_congestion_cause(kind, losses, cost);
    }
  }

  /// Reports buffer-overflow drops that no overload explains.
  void add_overflow_cause() {
    const engine::PacketTotals& packets = *run_.packet_totals;
    const auto count_overflow_drops = [](const engine::LinkCounters& link) {
      return link.drop_count - (link.corrupted_packet_count - link.link_retry_count);
    };
    const bool is_unexplained = count_overflow_drops(packets) > 0 && packets.timeout_count > 0 &&
                                std::ranges::all_of(causes_, [](const SlowdownCause& cause) {
                                  return cause.kind == CauseKind::Straggler || cause.kind == CauseKind::Loss;
                                });
    if (!is_unexplained && packets.headroom_drop_count == 0) return;
    const engine::LinkTotals& worst_link =
        *std::ranges::max_element(packets.links, {}, [&](const engine::LinkTotals& link) {
          return std::pair(link.headroom_drop_count, count_overflow_drops(link));
        });
    causes_.push_back({CauseKind::Overflow,
                       {run_.format_link_name(worst_link.link)},
                       1,
                       std::nullopt,
                       OverflowEvidence{count_overflow_drops(worst_link), worst_link.headroom_drop_count > 0,
                                        packets.timeout_count}});
  }

  /// Reports retransmissions without packet loss, which are caused by reordering or by queueing delay above
  /// the timeout.
  void add_spurious_retransmissions(std::span<const PathLosses> paths) {
    const engine::PacketTotals& packets = *run_.packet_totals;
    if (packets.drop_count + packets.trim_count > 0 || find_cause(CauseKind::DeadLink) != nullptr ||
        find_cause(CauseKind::PausingNic) != nullptr)
      return;
    std::optional<Duration> cost;
    for (const PathLosses& path : paths) {
      Duration timeout_cost;
      for (const LinkLoss& loss : path.losses)
        timeout_cost += loss.kind == engine::StallKind::Timeout ? loss.lost_time : Duration();
      if (timeout_cost > path.duration * kMinSignificantCostFraction)
        cost = std::max(cost.value_or(timeout_cost), timeout_cost);
    }
    if (!cost && static_cast<double>(packets.retransmit_count) <=
                     kMinSignificantRetransmitFraction * static_cast<double>(packets.data_packet_count))
      return;
    const bool reorders_packets = run_.context.fabric.is_per_packet_balanced() ||
                                  run_.context.fabric.load_balancing == LoadBalancing::Flowlet;
    causes_.push_back(
        {CauseKind::SpuriousRetransmissions,
         {},
         0,
         cost,
         SpuriousRetransmissionEvidence{packets.retransmit_count, packets.timeout_count, reorders_packets}});
  }

  void add_unexplained_delay(const PathLosses& path) {
    Duration cost;
    for (const LinkLoss& loss : path.losses) cost += loss.lost_time;
    if (cost <= path.duration * kMaxHealthyLossFraction) return;
    causes_.push_back({CauseKind::Unexplained, {}, 0, cost, UnexplainedEvidence()});
  }

  /// Reports transfers that congestion control slowed although no link on their path was overloaded.
  void add_backoff_cause(const PathLosses& path) {
    Duration cost;
    for (const LinkLoss& loss : path.losses) cost += loss.backoff_time;
    if (cost == Duration() || cost < path.duration * kMinSignificantCostFraction) return;
    const network::LinkId link = std::ranges::max(path.losses, {}, &LinkLoss::backoff_time).link;
    const engine::LinkTotals counters = run_.get_packet_counters(link);
    causes_.push_back({CauseKind::Backoff,
                       {run_.format_link_name(link)},
                       1,
                       cost,
                       BackoffEvidence{counters.ecn_mark_count + counters.trim_count,
                                       run_.get_link_stats(link).busy_time}});
  }

  /// Reports a raw flow with fewer queue pairs than NIC ports, if no other traffic used the remaining ports.
  void add_idle_ports_cause(const engine::RecordedCriticalPath& path) {
    const workload::Flow& flow = run_.get_transfer(path.segments.front().transfer_index).flow;
    const int port_count = run_.context.get_stripe_count();
    const int queue_pair_count = run_.context.count_queue_pairs(flow);
    if (queue_pair_count >= port_count || find_cause(CauseKind::IdlePorts) != nullptr) return;
    const network::LinkId cable = run_.topology.get_port_links(flow.from).first;
    if (run_.compute_send_time(flow.from) <
        run_.compute_mean_busy_time(run_.get_parallel_links(cable)) * kLinkImbalanceThreshold)
      return;
    const Duration single_port_time = flow.size / run_.topology.get_link(cable).rate;
    const Duration cost = single_port_time / queue_pair_count - single_port_time / port_count;
    if (cost < (path.end - path.start) * kMinSignificantCostFraction) return;
    const std::string nic = run_.topology.get_node_name(network::to_node_id(flow.from));
    causes_.push_back(
        {CauseKind::IdlePorts, {nic}, 1, cost, IdleSenderPortsEvidence{queue_pair_count, port_count}});
  }

 private:
  SlowdownCause* find_cause(CauseKind kind) {
    const auto found = std::ranges::find(causes_, kind, &SlowdownCause::kind);
    return found == causes_.end() ? nullptr : &*found;
  }

  Duration compute_max_send_time(const LinkFlowIndex::ConcurrentFlows& concurrent_flows) const {
    Duration max_time;
    for (const ObservedConnection* connection : concurrent_flows.connections)
      max_time = std::max(max_time, run_.compute_send_time(connection->from));
    return max_time;
  }

  /// Returns whether the busy time of `link` is at least kOverloadThreshold times the send time of its
  /// busiest sender. Always true for the flow engine.
  bool is_link_congested(network::LinkId link) const {
    return run_.packet_totals == nullptr ||
           run_.get_link_stats(link).busy_time >=
               compute_max_send_time(flow_index_.get_concurrent_flows(link)) * kOverloadThreshold;
  }

  bool is_inter_tier_link(network::LinkId link) const {
    const network::Link& link_info = run_.topology.get_link(link);
    return run_.topology.get_node(link_info.from).tier != run_.topology.get_node(link_info.to).tier;
  }

  CauseKind classify_congestion(network::LinkId link) const {
    const Fabric& fabric = run_.context.fabric;
    const std::vector<network::LinkId> parallel_links = run_.get_parallel_links(link);
    if (run_.is_nic_ingress(link)) {
      const LinkFlowIndex::ConcurrentFlows concurrent_flows = flow_index_.get_concurrent_flows(link);
      if (concurrent_flows.sender_count != 1) return CauseKind::Incast;
      return parallel_links.size() > 1 && run_.compute_mean_busy_time(parallel_links) <
                                              compute_max_send_time(concurrent_flows) * kOverloadThreshold
                 ? CauseKind::IdlePorts
                 : CauseKind::Oversubscription;
    }
    const bool is_balanced = run_.get_link_stats(link).busy_time <
                             run_.compute_mean_busy_time(parallel_links) * kLinkImbalanceThreshold;
    if (fabric.is_per_packet_balanced() || parallel_links.size() == 1 ||
        (is_balanced &&
         (run_.compute_oversubscription(link) > kOversubscriptionThreshold || !is_inter_tier_link(link))))
      return CauseKind::Oversubscription;
    return fabric.uses_path_hashing() ? CauseKind::HashCollision : CauseKind::RouteCollision;
  }

  /// Returns the fraction of a collision's cost that perfect load balancing would not remove because the tier
  /// lacks capacity.
  double compute_oversubscription_fraction(network::LinkId link, CauseKind kind) const {
    if (kind != CauseKind::HashCollision && kind != CauseKind::RouteCollision) return 0;
    if (!is_inter_tier_link(link) || (run_.compute_oversubscription(link) <= kOversubscriptionThreshold &&
                                      !run_.has_failed_parallel_link(link)))
      return 0;
    const Duration send_time = compute_max_send_time(flow_index_.get_concurrent_flows(link));
    const Duration balanced_busy_time = run_.compute_mean_busy_time(run_.get_parallel_links(link));
    return balanced_busy_time > send_time
               ? (balanced_busy_time - send_time) /
                     (std::max(run_.get_link_stats(link).busy_time, balanced_busy_time) - send_time)
               : 0;
  }

  /// Attributes `cost` to an existing SlowLink, DeadLink or Loss cause and returns true if `link` is in a
  /// non-blocking tier, which balanced traffic overloads only where links are down or degraded.
  bool try_attribute_cost_to_hardware(network::LinkId link, Duration cost) {
    if (run_.is_nic_ingress(link) || !is_inter_tier_link(link) ||
        run_.compute_oversubscription(link) > kOversubscriptionThreshold)
      return false;
    for (const CauseKind kind : {CauseKind::SlowLink, CauseKind::DeadLink, CauseKind::Loss}) {
      SlowdownCause* cause = find_cause(kind);
      if (cause == nullptr) continue;
      if (cause->attributed_time || kind == CauseKind::DeadLink)
        cause->attributed_time = std::max(cause->attributed_time.value_or(cost), cost);
      return true;
    }
    return false;
  }

  CongestedLinkEvidence measure_congested_link(const LinkLoss& loss) const {
    const network::LinkId link = loss.link;
    const LinkFlowIndex::ConcurrentFlows flows = flow_index_.get_concurrent_flows(link);
    const std::vector<network::LinkId> parallel_links = run_.get_parallel_links(link);
    const engine::LinkTotals counters = run_.get_packet_counters(link);
    CongestedLinkEvidence evidence{
        .link_name = run_.format_link_name(link),
        .link_rate = run_.topology.get_link(link).rate,
        .is_nic_ingress = run_.is_nic_ingress(link),
        .busy_time = run_.get_link_stats(link).busy_time,
        .flow_count = std::ssize(flows.connections),
        .sender_count = flows.sender_count,
        .max_send_time = compute_max_send_time(flows),
        .parallel_link_count = std::ranges::count_if(
            parallel_links, [&](network::LinkId other) { return !run_.is_link_down(other); }),
        .mean_parallel_busy_time = run_.compute_mean_busy_time(parallel_links),
        .has_failed_parallel_link = run_.has_failed_parallel_link(link),
        .drop_count = std::max<std::int64_t>(0, counters.drop_count - counters.corrupted_packet_count)};
    for (const ObservedConnection* connection :
         flows.connections | std::views::take(kMaxListedCollidingFlows)) {
      const NamedFlow flow = run_.make_named_flow(*connection);
      evidence.flow_endpoints.emplace_back(flow.from, flow.to);
    }
    if (!evidence.is_nic_ingress && is_inter_tier_link(link) &&
        run_.compute_oversubscription(link) > kOversubscriptionThreshold)
      evidence.oversubscription_ratio = run_.compute_oversubscription(link);
    const Duration span = flows.end_time - flows.start_time;
    const bool is_raw_flow =
        !flows.connections.empty() && run_.get_transfer(flows.connections.front()->transfer_index).is_flow();
    const Duration latency_allowance = run_.context.fabric.nic_latency * kNicLatenciesPerFlow;
    if (loss.backoff_time > loss.lost_time * kMinSignificantBackoffFraction) {
      evidence.backoff_time = loss.backoff_time;
    } else if (is_raw_flow && span > (evidence.busy_time + latency_allowance) * kMinIdleLinkDurationRatio) {
      evidence.idle_fraction = 1 - evidence.busy_time / span;
    }
    return evidence;
  }

  SlowdownCause make_congestion_cause(CauseKind kind, const std::vector<LinkLoss>& losses,
                                      Duration cost) const {
    SlowdownCause cause{kind, {}, std::ssize(losses), cost, measure_congested_link(losses.front())};
    for (const LinkLoss& loss : std::span(losses).first(std::min(losses.size(), kMaxListedLocations))) {
      cause.locations.push_back(kind == CauseKind::Incast
                                    ? run_.topology.get_node_name(run_.topology.get_link(loss.link).to)
                                    : run_.format_link_name(loss.link));
    }
    return cause;
  }

  const ObservedRun& run_;
  const LinkFlowIndex& flow_index_;
  std::vector<SlowdownCause>& causes_;
};

}  // namespace

void add_traffic_causes(const ObservedRun& run, std::span<const PathLosses> paths,
                        const LinkFlowIndex& flow_index, std::vector<SlowdownCause>& causes) {
  TrafficCauseDetector detector(run, flow_index, causes);
  for (const PathLosses& path : paths) detector.add_congestion_causes(path);
  if (run.packet_totals != nullptr) {
    detector.add_overflow_cause();
    detector.add_spurious_retransmissions(paths);
  }
  for (const PathLosses& path : paths) {
    if (causes.empty()) detector.add_backoff_cause(path);
  }
  for (const auto& entry : run.telemetry.critical_paths) {
    if (entry.second.last_rank < 0) detector.add_idle_ports_cause(entry.second);
  }
  for (const PathLosses& path : paths) {
    if (causes.empty()) detector.add_unexplained_delay(path);
  }
}

}  // namespace fabricast::explain
