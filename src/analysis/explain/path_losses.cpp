#include "analysis/explain/path_losses.hpp"

#include <algorithm>
#include <map>

#include "analysis/explain/ideal_fct_estimator.hpp"

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxAttributedConnections = 1U << 16U;
/// Minimum ratio of a transfer's time to the larger of `required_time` and its busiest link's time for
/// backoff to be reported as a separate cause.
constexpr double kMinBackoffTimeRatio = 1.5;

/// Total time and run count of one transfer on a path.
struct TransferPathTime {
  Duration total_time;
  int run_count = 0;
};

class PacketLossAttributor {
 public:
  PacketLossAttributor(const ObservedRun& run, PathResolver& path_resolver, const PauseForest& forest,
                       IdealFctEstimator& fct_estimator)
      : run_(run), path_resolver_(path_resolver), pause_forest_(forest), fct_estimator_(fct_estimator) {}

  std::vector<LinkLoss> attribute_losses(int transfer, TransferPathTime path_time) {
    const TransferLinkUsage link_usage = compute_link_usage(transfer);
    LinkLoss largest_loss = find_largest_loss(link_usage, transfer);
    const CongestionSignals signals = collect_congestion_signals(link_usage);
    const bool has_timeouts = run_.packet_totals->timeout_count > 0;
    if (!largest_loss.link.is_valid() && !signals.marking_link.is_valid() && !has_timeouts) return {};

    const IdealFct ideal_fct = fct_estimator_.estimate_fct(transfer);
    const Duration ideal_time = ideal_fct.total_time * (run_.context.packet_time_ratio * path_time.run_count);
    largest_loss.lost_time = std::clamp(largest_loss.lost_time, Duration(),
                                        std::max(path_time.total_time - ideal_time, Duration()));
    // `required_time` is at least `max_send_time`, which includes the senders' other transfers.
    const Duration required_time = std::max(
        ideal_time, (link_usage.max_send_time + ideal_fct.tail_latency) * run_.context.packet_time_ratio);
    const Duration residual_time = path_time.total_time - required_time - largest_loss.lost_time;
    if (residual_time <= Duration()) return {largest_loss};
    const bool overflowed = signals.has_overflow && largest_loss.kind == engine::StallKind::SharedLink;
    if (has_timeouts && !overflowed && residual_time >= run_.context.fabric.estimate_initial_timeout() / 2)
      return {largest_loss, {network::LinkId(), engine::StallKind::Timeout, residual_time, transfer}};
    if ((!signals.marking_link.is_valid() && !overflowed) || signals.has_corruption ||
        largest_loss.kind == engine::StallKind::Paused)
      return {largest_loss};
    if (!largest_loss.link.is_valid()) {
      if (path_time.total_time <
          std::max(required_time, signals.max_busy_time + ideal_fct.tail_latency) * kMinBackoffTimeRatio)
        return {};
      largest_loss = {signals.marking_link, engine::StallKind::SenderLimited, Duration(), transfer};
    }
    largest_loss.lost_time += residual_time;
    largest_loss.backoff_time = residual_time;
    return {largest_loss};
  }

 private:
  /// Links and sender load of all connections of a transfer.
  struct TransferLinkUsage {
    /// Links that the connections traverse, sorted by ID.
    std::vector<network::LinkId> links;
    /// Maximum of ObservedRun::compute_send_time() over the transfer's senders.
    Duration max_send_time;
  };
  struct CongestionSignals {
    /// The link with the most ECN marks and trims.
    network::LinkId marking_link;
    bool has_overflow = false;
    bool has_corruption = false;
    Duration max_busy_time;
  };

  TransferLinkUsage compute_link_usage(int transfer) {
    std::vector<ObservedConnection> connections;
    run_.append_connections(transfer, connections, kMaxAttributedConnections);
    TransferLinkUsage link_usage;
    std::vector<bool> visited(run_.topology.get_links().size());
    for (const ObservedConnection& connection : connections) {
      link_usage.max_send_time = std::max(link_usage.max_send_time, run_.compute_send_time(connection.from));
      for (const PathLink& step : path_resolver_.resolve_path(connection)) {
        if (!visited[step.link.get_index()]) link_usage.links.push_back(step.link);
        visited[step.link.get_index()] = true;
      }
    }
    std::ranges::sort(link_usage.links);
    return link_usage;
  }

  LinkLoss find_largest_loss(const TransferLinkUsage& link_usage, int transfer) const {
    LinkLoss largest_loss;
    const auto update_largest_loss = [&](network::LinkId link, Duration lost_time) {
      const engine::StallKind stall_kind =
          run_.is_link_slow(link) ? engine::StallKind::SlowLink : engine::StallKind::SharedLink;
      if (lost_time > largest_loss.lost_time)
        largest_loss = {link, run_.is_paused_by_nic(link) ? engine::StallKind::Paused : stall_kind, lost_time,
                        transfer};
    };
    for (const network::LinkId link : link_usage.links)
      update_largest_loss(link, compute_excess_time(link, link_usage.max_send_time));
    for (const network::LinkId link : link_usage.links) {
      const network::LinkId root = pause_forest_.find_root(link);
      if (root.is_valid() && !std::ranges::binary_search(link_usage.links, root))
        update_largest_loss(root, run_.get_link_stats(link).blocked_time);
    }
    return largest_loss;
  }

  CongestionSignals collect_congestion_signals(const TransferLinkUsage& link_usage) const {
    CongestionSignals signals;
    std::int64_t max_mark_count = 0;
    for (const network::LinkId link : link_usage.links) {
      const engine::LinkStats& stats = run_.get_link_stats(link);
      const engine::LinkTotals counters = run_.get_packet_counters(link);
      if (counters.ecn_mark_count + counters.trim_count > max_mark_count) signals.marking_link = link;
      max_mark_count = std::max(max_mark_count, counters.ecn_mark_count + counters.trim_count);
      signals.has_overflow |= counters.drop_count > counters.corrupted_packet_count &&
                              !stats.dropped_by_link && !stats.dropped_by_nic;
      signals.has_corruption |= counters.corrupted_packet_count > 0;
      signals.max_busy_time = std::max(signals.max_busy_time, stats.busy_time);
    }
    return signals;
  }

  Duration compute_excess_time(network::LinkId link, Duration send_time) const {
    const engine::LinkStats& stats = run_.get_link_stats(link);
    if (run_.is_paused_by_nic(link)) return stats.blocked_time;
    if (run_.is_link_slow(link))
      return std::min(stats.degraded_time * (1 - stats.min_rate_fraction), stats.busy_time - send_time);
    if (stats.busy_time < send_time * kOverloadThreshold || stats.mean_queueing_delay == Duration())
      return {};
    // For a sprayed link, use the mean busy time of its parallel links, because random imbalance between them
    // is not reported as a cause.
    const bool is_sprayed = run_.context.fabric.is_per_packet_balanced() && !run_.is_nic_ingress(link) &&
                            run_.topology.get_node(run_.topology.get_link(link).from).tier !=
                                run_.topology.get_node(run_.topology.get_link(link).to).tier;
    if (!is_sprayed || run_.has_failed_parallel_link(link)) return stats.busy_time - send_time;
    std::vector<network::LinkId> active_links = run_.get_parallel_links(link);
    std::erase_if(active_links,
                  [&](network::LinkId other) { return run_.get_link_stats(other).wire_bytes == 0; });
    const Duration mean_busy_time = run_.compute_mean_busy_time(active_links);
    return mean_busy_time < send_time * kOverloadThreshold ? Duration() : mean_busy_time - send_time;
  }

  const ObservedRun& run_;
  PathResolver& path_resolver_;
  const PauseForest& pause_forest_;
  IdealFctEstimator& fct_estimator_;
};

/// Returns the stalls of `transfer`, with the unattributed time added to the longest stall. The flow engine
/// computes a stall's cost only when the flow's rate changes, so the cost omits the effect of the sender's
/// other flows finishing.
engine::StallRecords compute_adjusted_stalls(const ObservedRun& run, IdealFctEstimator& fct_estimator,
                                             int transfer) {
  const engine::TransferRecord& record = run.get_transfer(transfer);
  engine::StallRecords stalls = record.stalls;
  engine::StallRecord& longest_stall = *std::ranges::max_element(stalls, {}, &engine::StallRecord::duration);
  if (!record.is_flow() || longest_stall.kind != engine::StallKind::SharedLink) return stalls;
  const Duration send_time = run.compute_send_time(record.flow.from);
  if (run.get_link_stats(longest_stall.link).busy_time < send_time * kOverloadThreshold) return stalls;
  const IdealFct ideal_fct = fct_estimator.estimate_fct(transfer);
  Duration residual_time =
      record.max_duration - std::max(ideal_fct.total_time, send_time + ideal_fct.tail_latency);
  for (const engine::StallRecord& stall : stalls) residual_time -= stall.lost_time;
  longest_stall.lost_time =
      std::min(longest_stall.duration, longest_stall.lost_time + std::max(residual_time, Duration()));
  return stalls;
}

std::vector<LinkLoss> compute_segment_losses(const ObservedRun& run, PacketLossAttributor& attributor,
                                             IdealFctEstimator& fct_estimator,
                                             const std::vector<engine::CriticalPathSegment>& segments) {
  std::map<std::pair<network::LinkId, engine::StallKind>, std::pair<Duration, LinkLoss>> sums;
  const auto add_loss = [&](const LinkLoss& loss) {
    if (loss.lost_time == Duration()) return;
    auto& [sum, largest_loss] = sums[{loss.link, loss.kind}];
    // The packet engine's `lost_time` for a link covers the entire run, so take the maximum instead of the
    // sum.
    sum = run.packet_totals == nullptr || !loss.link.is_valid() ? sum + loss.lost_time
                                                                : std::max(sum, loss.lost_time);
    if (loss.lost_time > largest_loss.lost_time) largest_loss = loss;
  };
  std::map<int, TransferPathTime> path_times;
  for (const engine::CriticalPathSegment& segment : segments) {
    if (run.packet_totals != nullptr) {
      path_times[segment.transfer_index].total_time += segment.end - segment.start;
      ++path_times[segment.transfer_index].run_count;
    } else if (run.get_transfer(segment.transfer_index).run_count > 1) {
      add_loss({segment.link, segment.stall_kind, segment.lost_time, segment.transfer_index});
    } else {
      for (const engine::StallRecord& stall :
           compute_adjusted_stalls(run, fct_estimator, segment.transfer_index))
        add_loss({stall.link, stall.kind, stall.lost_time, segment.transfer_index});
    }
  }
  for (const auto& [transfer, path_time] : path_times)
    std::ranges::for_each(attributor.attribute_losses(transfer, path_time), add_loss);
  std::vector<LinkLoss> losses;
  losses.reserve(sums.size());
  for (const auto& entry : sums) losses.emplace_back(entry.second.second).lost_time = entry.second.first;
  std::ranges::stable_sort(losses, std::greater(), &LinkLoss::lost_time);
  return losses;
}

}  // namespace

std::vector<PathLosses> find_path_losses(const ObservedRun& run, PathResolver& path_resolver,
                                         const PauseForest& forest) {
  IdealFctEstimator fct_estimator(run);
  PacketLossAttributor attributor(run, path_resolver, forest, fct_estimator);
  std::vector<PathLosses> path_losses;
  path_losses.reserve(run.telemetry.critical_paths.size());
  for (const auto& [source_index, path] : run.telemetry.critical_paths)
    path_losses.push_back({source_index, true, path.end - path.start,
                           compute_segment_losses(run, attributor, fct_estimator, path.segments)});

  // Also add the slowest raw flow of each kind, which differs from the last flow to finish if flows start at
  // different times.
  std::map<int, int> slowest_flow_by_kind;
  for (int index = 0; index < std::ssize(run.telemetry.transfers); ++index) {
    const engine::TransferRecord& record = run.get_transfer(index);
    if (record.run_count > 0 && record.is_flow() &&
        record.max_duration == run.telemetry.transfer_kinds[record.kind_index].max_duration)
      slowest_flow_by_kind[record.kind_index] = index;
  }
  for (const auto& [kind, index] : slowest_flow_by_kind) {
    const engine::TransferRecord& record = run.get_transfer(index);
    const int source_index = run.telemetry.transfer_kinds[kind].source_index;
    const engine::RecordedCriticalPath& path = run.telemetry.critical_paths.at(source_index);
    if (path.last_rank < 0 && path.end - path.start == record.max_duration) continue;
    path_losses.push_back(
        {source_index, false, record.max_duration,
         compute_segment_losses(
             run, attributor, fct_estimator,
             {{.start = record.first_start_time, .end = record.last_end_time, .transfer_index = index}})});
  }
  return path_losses;
}

}  // namespace fabricast::explain
