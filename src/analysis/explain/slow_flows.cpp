#include "analysis/explain/slow_flows.hpp"

#include <algorithm>
#include <map>

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxListedSlowFlows = 5;
/// Minimum fraction of a transfer's duration lost at a link for that link to take precedence over one that
/// only limited the rate.
constexpr double kMinSignificantStallFraction = 0.05;
constexpr std::size_t kMaxComparedConnections = 1U << 16U;

/// Delay of a flow on one link of its path.
struct LinkDelayRecord {
  network::LinkId link;
  /// Weight of the link: the fraction of the flow's bytes, or its packet count.
  double weight = 0;
  Duration delay_time;
  std::optional<Duration> max_queueing_delay;
};
using LinkDelaysByHop = std::map<int, std::vector<LinkDelayRecord>>;

/// Returns the per-hop queueing delays of `connection`; empty unless `run` traced the packets of its NIC
/// pair.
LinkDelaysByHop collect_queueing_delays(const ObservedRun& run, const ObservedConnection& connection) {
  LinkDelaysByHop hops;
  for (const auto& [key, waits] : run.telemetry.queueing_delays) {
    const auto& [index, hop, link] = key;
    const engine::NicPair pair = run.telemetry.focus->nic_pairs[index];
    if (pair.from != connection.from || pair.to != connection.to || run.is_nic_internal(link)) continue;
    const auto packet_count = static_cast<double>(waits.packet_count);
    hops[hop].push_back({link, packet_count,
                         nanoseconds(static_cast<double>(waits.total_delay_ns) / packet_count),
                         waits.max_delay});
  }
  return hops;
}

LinkDelaysByHop collect_link_delays(const ObservedRun& run, PathResolver& path_resolver,
                                    const ObservedConnection& connection) {
  LinkDelaysByHop hops;
  for (const PathLink& step : path_resolver.resolve_path(connection)) {
    Duration time = run.get_link_stats(step.link).mean_queueing_delay;
    for (const engine::StallRecord& stall : run.get_transfer(connection.transfer_index).stalls)
      time += stall.link == step.link ? stall.duration : Duration();
    hops[step.hop_index].push_back({step.link, step.traffic_fraction, time});
  }
  return hops;
}

SlowFlow::Hop summarize_hop(const ObservedRun& run, const std::vector<LinkDelayRecord>& links) {
  const LinkDelayRecord& slowest_link =
      *std::ranges::max_element(links, {}, [&](const LinkDelayRecord& delay) {
        return std::pair(delay.delay_time, run.get_link_stats(delay.link).busy_time);
      });
  SlowFlow::Hop hop{run.format_link_name(slowest_link.link), static_cast<int>(links.size()),
                    run.context.get_link_delay(slowest_link.link)};
  double total_weight = 0;
  for (const LinkDelayRecord& delay : links) total_weight += delay.weight;
  for (const LinkDelayRecord& delay : links) {
    // Queueing delays on parallel links are averaged; bottleneck times are summed, because a flow has one
    // bottleneck at a time.
    hop.bottleneck_or_queueing_time +=
        run.packet_totals != nullptr ? delay.delay_time * (delay.weight / total_weight) : delay.delay_time;
    hop.max_queueing_delay = std::max(hop.max_queueing_delay, delay.max_queueing_delay);
    hop.blocked_time = std::max(hop.blocked_time, run.get_link_stats(delay.link).blocked_time);
  }
  return hop;
}

}  // namespace

std::vector<int> find_slowest_transfers(const ObservedRun& run) {
  const auto get_max_duration = [&](int index) { return run.get_transfer(index).max_duration; };
  std::vector<int> slowest;
  // Iterate in reverse, so that on ties the transfer that ended last comes first.
  for (int index = static_cast<int>(run.telemetry.transfers.size()) - 1; index >= 0; --index) {
    const engine::TransferRecord& record = run.get_transfer(index);
    if (record.run_count == 0 || !record.crosses_fabric ||
        (slowest.size() == kMaxListedSlowFlows && record.max_duration <= get_max_duration(slowest.back())))
      continue;
    const auto same_kind = std::ranges::find(slowest, record.kind_index,
                                             [&](int other) { return run.get_transfer(other).kind_index; });
    if (!record.is_flow() && same_kind != slowest.end()) {
      if (record.max_duration <= get_max_duration(*same_kind)) continue;
      slowest.erase(same_kind);
    }
    slowest.insert(std::ranges::upper_bound(slowest, record.max_duration, std::greater(), get_max_duration),
                   index);
    slowest.resize(std::min(slowest.size(), kMaxListedSlowFlows));
  }
  return slowest;
}

network::LinkId find_bottleneck_link(const engine::TransferRecord& transfer) {
  const auto get_stall_key = [&](const engine::StallRecord& stall) {
    return std::tuple(stall.link.is_valid(),
                      stall.lost_time >= transfer.max_duration * kMinSignificantStallFraction
                          ? stall.lost_time
                          : Duration(),
                      stall.duration);
  };
  return std::ranges::max(transfer.stalls, {}, get_stall_key).link;
}

std::optional<ObservedConnection> find_slowest_connection(const ObservedRun& run, PathResolver& path_resolver,
                                                          const LinkFlowIndex& flow_index, int transfer) {
  if (const ObservedConnection* bottleneck_connection =
          flow_index.find_connection(transfer, find_bottleneck_link(run.get_transfer(transfer))))
    return *bottleneck_connection;
  std::vector<ObservedConnection> connections;
  run.append_connections(transfer, connections, run.packet_totals != nullptr ? kMaxComparedConnections : 2);
  std::optional<ObservedConnection> slowest;
  double max_wait = -1;
  for (const ObservedConnection& connection : connections) {
    double wait = 0;
    for (const PathLink& step : path_resolver.resolve_path(connection))
      wait +=
          (run.get_link_stats(step.link).mean_queueing_delay + run.get_link_stats(step.link).degraded_time)
              .to_double() *
          step.traffic_fraction;
    if (wait > max_wait) slowest = connection;
    max_wait = std::max(max_wait, wait);
  }
  return slowest;
}

SlowFlow describe_slow_flow(const ObservedRun& run, PathResolver& path_resolver,
                            const ObservedConnection& connection) {
  SlowFlow flow{run.make_named_flow(connection)};
  flow.line_rate_time =
      flow.payload_size / run.topology.get_link(run.topology.get_uplink(connection.from)).rate;
  for (const engine::StallRecord& stall : run.get_transfer(connection.transfer_index).stalls)
    flow.stall_time += stall.kind >= engine::StallKind::Paused ? stall.duration : Duration();
  LinkDelaysByHop hops = collect_queueing_delays(run, connection);
  if (hops.empty()) hops = collect_link_delays(run, path_resolver, connection);
  flow.hops.reserve(hops.size());
  for (const auto& hop : hops) flow.hops.push_back(summarize_hop(run, hop.second));
  return flow;
}

}  // namespace fabricast::explain
