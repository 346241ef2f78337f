#include "analysis/explain/explanation.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/explain/causes.hpp"
#include "analysis/explain/critical_path.hpp"
#include "analysis/explain/slow_flows.hpp"
#include "base/statistics.hpp"

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxHotLinks = 5;
constexpr std::size_t kMaxFlowsPerHotLink = 8;
constexpr std::size_t kMaxLatencyDistributions = 8;
constexpr std::size_t kMaxSampledLinks = 12;
constexpr std::size_t kMaxFlowRows = 1U << 17U;
/// Number of each path's largest losses whose links and transfers are indexed.
constexpr std::size_t kMaxIndexedLossesPerPath = 4;

/// Returns up to kMaxHotLinks links: the link with the largest loss on each of `paths`, then other links
/// ranked by lost time, queueing delay and busy time.
std::vector<network::LinkId> find_hot_links(const ObservedRun& run, std::span<const PathLosses> paths) {
  std::vector<network::LinkId> hot_links;
  for (const PathLosses& path : paths) {
    const auto largest_loss =
        std::ranges::find_if(path.losses, [](const LinkLoss& loss) { return loss.link.is_valid(); });
    if (largest_loss != path.losses.end() && hot_links.size() < kMaxHotLinks &&
        std::ranges::count(hot_links, largest_loss->link) == 0)
      hot_links.push_back(largest_loss->link);
  }
  const std::size_t critical_link_count = hot_links.size();
  const auto get_congestion_key = [&](network::LinkId link) {
    const engine::LinkStats& stats = run.get_link_stats(link);
    return std::tuple(stats.lost_time, stats.mean_queueing_delay.to_double() * stats.wire_bytes,
                      stats.busy_time);
  };
  for (int index = 0; index < run.telemetry.links.size() && critical_link_count < kMaxHotLinks; ++index) {
    const network::LinkId link(index);
    if (run.get_link_stats(link).wire_bytes == 0 ||
        (hot_links.size() == kMaxHotLinks &&
         get_congestion_key(link) <= get_congestion_key(hot_links.back())) ||
        run.is_nic_internal(link) || std::ranges::count(hot_links, link) > 0)
      continue;
    hot_links.insert(std::ranges::upper_bound(
                         hot_links.begin() + static_cast<std::ptrdiff_t>(critical_link_count),
                         hot_links.end(), get_congestion_key(link), std::greater(), get_congestion_key),
                     link);
    hot_links.resize(std::min(hot_links.size(), kMaxHotLinks));
  }
  return hot_links;
}

HotLink describe_hot_link(const ObservedRun& run, const LinkFlowIndex& flow_index, network::LinkId link) {
  const engine::LinkStats& stats = run.get_link_stats(link);
  const LinkFlowIndex::ConcurrentFlows concurrent_flows = flow_index.get_concurrent_flows(link);
  HotLink hot_link{run.format_link_name(link),
                   std::min(1.0, stats.busy_time / std::max(run.telemetry.run_duration, Duration(1))),
                   stats.lost_time,
                   stats.mean_queueing_delay,
                   std::ssize(concurrent_flows.connections),
                   concurrent_flows.sender_count};
  for (const ObservedConnection* connection :
       std::span(concurrent_flows.connections)
           .first(std::min(concurrent_flows.connections.size(), kMaxFlowsPerHotLink)))
    hot_link.flows.push_back(run.make_named_flow(*connection));
  return hot_link;
}

template <class Quantile>
LatencyDistribution fill_latency_distribution(const ObservedRun& run, LatencyDistribution distribution,
                                              Quantile get_quantile) {
  distribution.median = get_quantile(0.5);
  distribution.p99 = get_quantile(0.99);
  distribution.p999 = get_quantile(0.999);
  distribution.max_latency = get_quantile(1);
  if (!run.telemetry.focus) return distribution;
  constexpr int kCdfPointCount = 50;
  distribution.cdf.emplace_back(get_quantile(1e-9), 0);
  for (int step = 1; step < kCdfPointCount; ++step)
    distribution.cdf.emplace_back(get_quantile(1.0 * step / kCdfPointCount), 1.0 * step / kCdfPointCount);
  for (const double fraction : {0.99, 0.999, 1.0})
    distribution.cdf.emplace_back(get_quantile(fraction), fraction);
  return distribution;
}

/// Returns the latency distribution of transfer kind `index`. Its quantiles are exact, matching the job's
/// report, if all raw flows were recorded; otherwise they come from the histogram.
LatencyDistribution compute_kind_distribution(const ObservedRun& run, int index) {
  const engine::TransferKind& kind = run.telemetry.transfer_kinds[index];
  std::vector<double> times;
  for (const engine::TransferRecord& record : run.telemetry.transfers) {
    if (record.kind_index == index && record.is_flow()) times.push_back(record.max_duration.to_double());
  }
  std::ranges::sort(times);
  return fill_latency_distribution(
      run, {kind.source_index, kind.name, kind.transfer_count}, [&](double fraction) {
        if (std::ssize(times) < kind.transfer_count) {
          return fraction == 1
                     ? kind.max_duration
                     : std::clamp(
                           run.telemetry.duration_histograms[kind.histogram_index].compute_quantile(fraction),
                           kind.min_duration, kind.max_duration);
        }
        const double position = fraction * static_cast<double>(times.size() - 1);
        const auto lower_index = static_cast<std::size_t>(position);
        return Duration::from_double(std::lerp(times[lower_index],
                                               times[std::min(lower_index + 1, times.size() - 1)],
                                               position - std::floor(position)));
      });
}

std::vector<LatencyDistribution> compute_latency_distributions(const ObservedRun& run) {
  const std::vector<engine::TransferKind>& kinds = run.telemetry.transfer_kinds;
  std::vector<int> order(kinds.size());
  std::ranges::iota(order, 0);
  std::erase_if(order, [&](int kind) { return kinds[kind].histogram_index < 0; });
  std::ranges::stable_sort(order, std::greater(), [&](int kind) { return kinds[kind].total_duration; });
  order.resize(std::min(order.size(), kMaxLatencyDistributions));
  std::vector<LatencyDistribution> distributions;
  distributions.reserve(order.size() + 1);
  for (const int kind : order) distributions.push_back(compute_kind_distribution(run, kind));
  if (run.packet_totals != nullptr && run.packet_totals->data_packet_count > 0) {
    distributions.push_back(fill_latency_distribution(
        run, {-1, "packet", run.packet_totals->data_packet_count},
        [&](double fraction) { return run.telemetry.packet_latencies->compute_quantile(fraction); }));
  }
  return distributions;
}

ExplanationDetail build_explanation_detail(const ObservedRun& run) {
  const engine::Telemetry& telemetry = run.telemetry;
  ExplanationDetail detail{run.topology, telemetry.links};
  std::vector<int> order(telemetry.transfers.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int index) { return run.get_transfer(index).max_duration; });
  std::vector<ObservedConnection> connections;
  detail.flows_truncated = telemetry.omitted_flow_count > 0;
  for (const int index : order)
    detail.flows_truncated |= !run.append_connections(index, connections, kMaxFlowRows);
  detail.flows.reserve(connections.size());
  for (const ObservedConnection& connection : connections) {
    const engine::TransferRecord& record = run.get_transfer(connection.transfer_index);
    const network::LinkId bottleneck = find_bottleneck_link(record);
    auto& row = detail.flows.emplace_back(ExplanationDetail::FlowRow{
        run.make_named_flow(connection), record.first_start_time, record.last_end_time, record.run_count,
        bottleneck.is_valid() && !run.is_nic_internal(bottleneck) ? run.format_link_name(bottleneck) : ""});
    for (const engine::StallRecord& stall : record.stalls) row.lost_time += stall.lost_time;
  }
  detail.spans = telemetry.rank_spans;
  detail.spans_truncated = telemetry.has_omitted_spans;
  for (const engine::TransferKind& kind : telemetry.transfer_kinds) detail.span_names.push_back(kind.name);
  detail.sample_period = telemetry.sample_period;
  for (std::size_t index = 0; index < telemetry.link_samples.size(); ++index) {
    const network::LinkId link = telemetry.focus->links[index];
    detail.link_time_series.push_back(
        {run.format_link_name(link), run.topology.get_link(link).rate, telemetry.link_samples[index]});
  }
  return detail;
}

void add_focus_links(engine::TelemetryFocus& focus, std::span<const network::LinkId> links) {
  for (const network::LinkId link : links) {
    if (focus.links.size() < kMaxSampledLinks && std::ranges::count(focus.links, link) == 0)
      focus.links.push_back(link);
  }
}

}  // namespace

Explanation explain_run(const sim::SimulationResult& result) {
  const engine::SimulationContext& context = result.recording->context;
  const engine::Telemetry& telemetry = result.recording->telemetry;
  const engine::PacketTotals* packets = result.network.packets ? &*result.network.packets : nullptr;
  const ObservedRun run{context, context.topology, telemetry, packets};
  PathResolver path_resolver(run);
  const PauseForest forest(run);
  const std::vector<PathLosses> paths = find_path_losses(run, path_resolver, forest);
  const std::vector<network::LinkId> hot_links = find_hot_links(run, paths);
  const std::vector<int> slow_transfers = find_slowest_transfers(run);

  std::vector<network::LinkId> indexed_links = hot_links;
  std::vector<int> priority_transfers;
  indexed_links.insert(indexed_links.end(), forest.get_roots().begin(), forest.get_roots().end());
  for (const int transfer : slow_transfers)
    indexed_links.push_back(find_bottleneck_link(run.get_transfer(transfer)));
  for (std::size_t loss_index = 0; loss_index < kMaxIndexedLossesPerPath; ++loss_index) {
    for (const PathLosses& path : paths) {
      if (loss_index >= path.losses.size()) continue;
      indexed_links.push_back(path.losses[loss_index].link);
      priority_transfers.push_back(path.losses[loss_index].transfer_index);
    }
  }
  const LinkFlowIndex flow_index(run, path_resolver, indexed_links, forest.get_branches(),
                                 priority_transfers);

  Explanation explanation{packets != nullptr, telemetry.run_duration, find_hardware_causes(run, paths)};
  add_traffic_causes(run, paths, flow_index, explanation.causes);
  // A cause without `attributed_time` sorts as `unknown_cost`: first if the run had timeouts, otherwise after
  // all causes with a positive cost.
  const Duration unknown_cost =
      packets != nullptr && packets->timeout_count > 0 ? Time::get_horizon().get_elapsed() : Duration(1);
  std::ranges::stable_sort(explanation.causes, std::greater(), [&](const SlowdownCause& cause) {
    // DeadLink causes sort with twice their cost, because a failed link also increases collisions on the
    // remaining links.
    return cause.attributed_time.value_or(unknown_cost).to_double() *
           (cause.kind == CauseKind::DeadLink ? 2 : 1);
  });
  for (const PathLosses& path : paths) {
    if (path.is_critical)
      explanation.paths.push_back(
          describe_critical_path(run, telemetry.critical_paths.at(path.source_index), path));
  }
  for (const int transfer : slow_transfers) {
    const std::optional<ObservedConnection> connection =
        find_slowest_connection(run, path_resolver, flow_index, transfer);
    if (!connection) continue;
    explanation.slowest_flows.push_back(describe_slow_flow(run, path_resolver, *connection));
    const auto is_same_pair = [&](engine::NicPair pair) {
      return pair.from == connection->from && pair.to == connection->to;
    };
    if (std::ranges::none_of(explanation.focus.nic_pairs, is_same_pair))
      explanation.focus.nic_pairs.push_back({connection->from, connection->to});
  }
  for (const network::LinkId link : hot_links)
    explanation.hot_links.push_back(describe_hot_link(run, flow_index, link));
  explanation.pause_trees = forest.describe_trees(flow_index);
  explanation.latencies = compute_latency_distributions(run);
  explanation.flows_truncated = flow_index.is_truncated();

  explanation.focus.run_duration = telemetry.run_duration;
  add_focus_links(explanation.focus, hot_links);
  add_focus_links(explanation.focus, forest.get_roots());
  if (!forest.get_branches().empty()) add_focus_links(explanation.focus, forest.get_branches().front());
  if (telemetry.focus)
    explanation.detail = std::make_shared<const ExplanationDetail>(build_explanation_detail(run));
  return explanation;
}

}  // namespace fabricast::explain
