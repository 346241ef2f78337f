#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/explain/causes.hpp"

namespace fabricast::explain {
namespace {

constexpr double kMinStragglerSlowdown = 1.005;
/// Minimum fraction of a cable's packets that must be corrupted for the loss to be reported, unless it caused
/// a timeout.
constexpr double kMinSignificantLossRate = 1e-5;
/// A cable is an outlier if it corrupts at least kMinOutlierCorruptedPacketCount packets, at
/// kOutlierLossRatio times the loss rate of all other cables.
constexpr double kMinOutlierCorruptedPacketCount = 3;
constexpr double kOutlierLossRatio = 10;

/// Returns the maximum over `paths` of the time lost to stalls of `kind`.
Duration compute_max_stall_cost(std::span<const PathLosses> paths, engine::StallKind kind) {
  Duration max_cost;
  for (const PathLosses& path : paths) {
    Duration sum;
    for (const LinkLoss& loss : path.losses) sum += loss.kind == kind ? loss.lost_time : Duration();
    max_cost = std::max(max_cost, sum);
  }
  return max_cost;
}

class HardwareCauseDetector {
 public:
  HardwareCauseDetector(const ObservedRun& run, std::span<const PathLosses> paths)
      : run_(run), paths_(paths) {
    for (int index = 0; index < run.telemetry.links.size(); ++index) {
      const network::LinkId link(index);
      const engine::LinkStats& stats = run.get_link_stats(link);
      if (stats.min_rate_fraction < 1) slow_cables_[run.get_cable(link)] += stats.degraded_time.to_double();
      if (stats.dropped_by_link) dropping_cables_[run.get_cable(link)] += stats.wire_bytes;
      if (run.is_link_down(link) && !run.is_nic_internal(link) &&
          run.compute_mean_busy_time(run.get_parallel_links(link)) > Duration())
        down_cables_.try_emplace(run.get_cable(link));
      has_discarding_nic_ |= stats.dropped_by_nic;
      if (stats.corrupted_packet_count > 0)
        corrupting_cables_[run.get_cable(link)] += stats.corrupted_packet_count;
      if (stats.dropped_by_nic || (stats.blocked_time > Duration() && run.is_paused_by_nic(link)))
        paused_links_[link] = stats.blocked_time.to_double();
    }
  }

  std::vector<SlowdownCause> detect_causes() && {
    add_slow_link_cause();
    add_failed_link_cause();
    add_pausing_nic_cause();
    add_packet_loss_cause();
    add_straggler_cause();
    return std::move(causes_);
  }

 private:
  using LinkScores = std::map<network::LinkId, double>;

  static std::vector<network::LinkId> sort_by_descending_score(const LinkScores& scores) {
    std::vector<network::LinkId> links;
    links.reserve(scores.size());
    for (const auto& score : scores) links.push_back(score.first);
    std::ranges::stable_sort(links, std::greater(), [&](network::LinkId link) { return scores.at(link); });
    return links;
  }

  std::string format_cause_location(CauseKind kind, network::LinkId link) const {
    if (kind == CauseKind::PausingNic) return run_.topology.get_node_name(run_.topology.get_link(link).to);
    return kind == CauseKind::DeadLink ? format_failed_location(link) : run_.format_link_name(link);
  }

  SlowdownCause& add_cause(CauseKind kind, const std::vector<network::LinkId>& links) {
    SlowdownCause& cause = causes_.emplace_back(SlowdownCause{kind});
    std::set<std::string> locations;
    for (const network::LinkId link : links) {
      const auto [location, inserted] = locations.insert(format_cause_location(kind, link));
      if (inserted && cause.locations.size() < kMaxListedLocations) cause.locations.push_back(*location);
    }
    cause.location_count = std::ssize(locations);
    return cause;
  }

  void add_slow_link_cause() {
    if (slow_cables_.empty()) return;
    const std::vector<network::LinkId> cables = sort_by_descending_score(slow_cables_);
    const network::Link& link = run_.topology.get_link(cables.front());
    const engine::LinkStats& slower_direction =
        std::max(run_.get_link_stats(cables.front()), run_.get_link_stats(link.reverse),
                 [](const engine::LinkStats& a, const engine::LinkStats& b) {
                   return a.degraded_time < b.degraded_time;
                 });
    SlowdownCause& cause = add_cause(CauseKind::SlowLink, cables);
    cause.attributed_time = compute_max_stall_cost(paths_, engine::StallKind::SlowLink);
    cause.evidence = SlowLinkEvidence{slower_direction.degraded_time,
                                      link.rate * slower_direction.min_rate_fraction, link.rate};
  }

  /// Returns the time lost to timeouts. The packet engine does not record which losses caused them, so its
  /// cost is returned only if exactly one of failed cables, corrupting cables and discarding NICs occurred.
  std::optional<Duration> compute_timeout_cost() const {
    const Duration timeout_cost = compute_max_stall_cost(paths_, engine::StallKind::Timeout);
    const bool is_only_cause =
        std::ranges::count(
            std::array{!dropping_cables_.empty(), !corrupting_cables_.empty(), has_discarding_nic_}, true) ==
        1;
    return timeout_cost > Duration() && (is_only_cause || run_.packet_totals == nullptr)
               ? std::optional(timeout_cost)
               : std::nullopt;
  }

  /// Returns the switch name if all cables of that switch are down, otherwise the cable name.
  std::string format_failed_location(network::LinkId cable) const {
    for (const network::NodeId end : {run_.topology.get_link(cable).to, run_.topology.get_link(cable).from}) {
      const network::LinkRange ports = run_.topology.get_node(end).links;
      int down_count = 0;
      for (int port = 0; port < ports.count; ++port) down_count += run_.is_link_down(ports[port]) ? 1 : 0;
      if (down_count == ports.count && end >= run_.topology.get_first_switch())
        return run_.topology.get_node_name(end);
    }
    return run_.format_link_name(cable);
  }

  void add_failed_link_cause() {
    LinkScores failed_cables = dropping_cables_;
    failed_cables.merge(down_cables_);
    if (failed_cables.empty()) return;
    SlowdownCause& cause = add_cause(CauseKind::DeadLink, sort_by_descending_score(failed_cables));
    cause.evidence = FailedLinkEvidence{!dropping_cables_.empty()};
    if (dropping_cables_.empty()) return;
    cause.attributed_time = run_.packet_totals == nullptr
                                ? compute_max_stall_cost(paths_, engine::StallKind::LinkDown)
                                : compute_timeout_cost();
  }

  void add_pausing_nic_cause() {
    if (paused_links_.empty()) return;
    const std::vector<network::LinkId> links = sort_by_descending_score(paused_links_);
    SlowdownCause& cause = add_cause(CauseKind::PausingNic, links);
    const engine::LinkStats& worst_stats = run_.get_link_stats(links.front());
    const bool timed_out =
        run_.packet_totals != nullptr && worst_stats.dropped_by_nic && run_.packet_totals->timeout_count > 0;
    cause.attributed_time = timed_out ? compute_timeout_cost() : Duration();
    if (cause.attributed_time)
      *cause.attributed_time += compute_max_stall_cost(paths_, engine::StallKind::Paused);
    cause.evidence =
        PausingNicEvidence{run_.format_link_name(links.front()), run_.context.fabric.flow_control,
                           worst_stats.blocked_time, timed_out ? run_.packet_totals->timeout_count : 0};
  }

  double count_cable_packets(network::LinkId cable) const {
    const Fabric& fabric = run_.context.fabric;
    return (run_.get_link_stats(cable).wire_bytes +
            run_.get_link_stats(run_.topology.get_link(cable).reverse).wire_bytes) /
           (fabric.mtu + fabric.header_size).to_double();
  }

  /// Returns the smallest set of cables whose removal leaves at most `total_corrupted` / kOutlierLossRatio
  /// corrupted packets. Returns an empty set if that takes more than one cable and more than 1/4 of the
  /// active cables.
  std::vector<network::LinkId> find_outlier_cables(double total_corrupted) const {
    double other_packet_count = 0;
    double active_cable_count = 0;
    for (int index = 0; index < run_.telemetry.links.size(); ++index) {
      const network::LinkId link(index);
      if (run_.get_cable(link) != link || run_.is_nic_internal(link) || count_cable_packets(link) == 0)
        continue;
      other_packet_count += count_cable_packets(link);
      ++active_cable_count;
    }
    std::vector<network::LinkId> cables;
    double other_corrupted = total_corrupted;
    for (const network::LinkId cable : sort_by_descending_score(corrupting_cables_)) {
      const double cable_corrupted = corrupting_cables_.at(cable);
      // The flow engine reports expected values, so kMinOutlierCorruptedPacketCount applies only to the
      // packet engine.
      if (run_.packet_totals != nullptr && cable_corrupted < kMinOutlierCorruptedPacketCount) break;
      cables.push_back(cable);
      other_corrupted -= cable_corrupted;
      other_packet_count -= count_cable_packets(cable);
      if (static_cast<double>(cables.size()) > std::max(1.0, active_cable_count / 4)) break;
      if (other_corrupted <= total_corrupted / kOutlierLossRatio &&
          cable_corrupted * other_packet_count >=
              kOutlierLossRatio * other_corrupted * count_cable_packets(cable))
        return cables;
    }
    return corrupting_cables_.size() == 1 && active_cable_count > 0
               ? sort_by_descending_score(corrupting_cables_)
               : std::vector<network::LinkId>();
  }

  void add_packet_loss_cause() {
    double corrupted = 0;
    double max_loss_rate = 0;
    for (const auto& [cable, count] : corrupting_cables_) {
      corrupted += count;
      max_loss_rate = std::max(max_loss_rate, count / std::max(1.0, count_cable_packets(cable)));
    }
    const std::optional<Duration> timeout_cost = compute_timeout_cost();
    const bool timed_out =
        run_.packet_totals != nullptr ? run_.packet_totals->timeout_count > 0 : timeout_cost.has_value();
    if (corrupted == 0 || (!timed_out && (corrupted < 1 || max_loss_rate < kMinSignificantLossRate))) return;
    const std::vector<network::LinkId> cables = find_outlier_cables(corrupted);
    SlowdownCause& cause = add_cause(CauseKind::Loss, cables);
    cause.attributed_time = timeout_cost;
    CorruptionEvidence evidence{.cable_count = std::ssize(corrupting_cables_),
                                .total_packet_count = std::llround(std::ceil(corrupted)),
                                .timed_out = timed_out};
    if (!cables.empty())
      evidence.outlier_packet_count = std::llround(std::ceil(corrupting_cables_.at(cables.front())));
    if (run_.packet_totals != nullptr) {
      evidence.retransmission_count =
          run_.packet_totals->retransmit_count + run_.packet_totals->link_retry_count;
      evidence.timeout_count = run_.packet_totals->timeout_count;
    }
    cause.evidence = evidence;
  }

  void add_straggler_cause() {
    const std::map<int, engine::ComputeSlowdown>& rank_groups = run_.telemetry.slow_rank_groups;
    const auto compute_slowdown = [&](int rank) {
      return rank_groups.at(rank).actual_time / rank_groups.at(rank).nominal_time;
    };
    std::vector<int> ranks;
    for (const auto& rank_group : rank_groups) {
      if (compute_slowdown(rank_group.first) >= kMinStragglerSlowdown) ranks.push_back(rank_group.first);
    }
    if (ranks.empty()) return;
    std::ranges::stable_sort(ranks, std::greater(), compute_slowdown);
    SlowdownCause& cause =
        causes_.emplace_back(SlowdownCause{CauseKind::Straggler, {}, std::ssize(ranks), Duration()});
    for (const int rank : std::span(ranks).first(std::min(ranks.size(), kMaxListedLocations)))
      cause.locations.push_back(run_.format_gpu_range(rank, rank_groups.at(rank).rank_count));
    for (const auto& path : run_.telemetry.critical_paths)
      cause.attributed_time = std::max(*cause.attributed_time, compute_straggler_delay(run_, path.second));
    const engine::ComputeSlowdown& slowest_group = rank_groups.at(ranks.front());
    cause.evidence =
        StragglerEvidence{run_.format_rank_range(ranks.front(), slowest_group.rank_count),
                          slowest_group.rank_count, slowest_group.nominal_time, slowest_group.actual_time};
  }

  const ObservedRun& run_;
  std::span<const PathLosses> paths_;
  LinkScores slow_cables_;
  LinkScores dropping_cables_;
  LinkScores down_cables_;
  LinkScores corrupting_cables_;
  LinkScores paused_links_;
  bool has_discarding_nic_ = false;
  std::vector<SlowdownCause> causes_;
};

}  // namespace

std::map<int, Duration> sum_compute_time_by_rank(const engine::RecordedCriticalPath& path) {
  std::map<int, Duration> times;
  if (path.last_rank < 0) return times;
  Time current_time = path.tracked_start_time;
  for (const engine::CriticalPathSegment& segment : path.segments)
    times[segment.rank] += segment.start - std::exchange(current_time, segment.end);
  times[path.last_rank] += path.end - current_time;
  return times;
}

Duration compute_straggler_delay(const ObservedRun& run, const engine::RecordedCriticalPath& path) {
  Duration lost_time;
  for (const auto& [rank, time] : sum_compute_time_by_rank(path)) {
    const auto slow_group = run.telemetry.slow_rank_groups.find(rank);
    if (slow_group != run.telemetry.slow_rank_groups.end())
      lost_time += time * (1 - slow_group->second.nominal_time / slow_group->second.actual_time);
  }
  return lost_time;
}

std::vector<SlowdownCause> find_hardware_causes(const ObservedRun& run, std::span<const PathLosses> paths) {
  return HardwareCauseDetector(run, paths).detect_causes();
}

}  // namespace fabricast::explain
